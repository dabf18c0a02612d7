package kit

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"slices"

	"orderflow/shared/httpapi"
	"orderflow/shared/service"
)

// Scenario is one thing that a customer does. It is a button in the console, a starting point for verify, and a
// customer for load and chaos.
type Scenario struct {
	// Name is for flags and links. Title, and the sentence in Explanation, are for the button.
	Name, Title, Explanation string
	// Run lists the requests. id is a new UUID, for the subject.
	Run func(r *Run, id string)
	// Ends lists what System.Finished may say of its subjects in the end, or Refused. If it is empty, any outcome will
	// do but Refused.
	Ends []string

	// Most scenarios need nothing below this line.

	// Given runs in memory after System.Given, to start from other rows. Prepare is its counterpart on a running
	// stack: load and chaos call it once, before they run the scenario that many times.
	Given   func(World)
	Prepare func(ctx context.Context, call Caller, runs int) error
	// Expect checks each of its subjects once nothing is left to do, and Afterwards checks what spans subjects then.
	// Their Worlds are those of System.Always and System.Overall.
	Expect     func(w World, id string) error
	Afterwards func(World) error
	// Only limits it to some of the tools, as in Only: kit.Console | kit.Chaos.
	Only Tool
	// Weight is how often load and chaos choose it, compared with the others. The default is 1.
	Weight int
}

// Refused is the outcome of a subject whose first request was refused.
const Refused = "refused"

// Tool is one that runs scenarios.
type Tool int

// The tools. Verify includes explore.
const (
	Console Tool = 1 << iota
	Verify
	Load
	Chaos
)

// Run collects a scenario's requests. They are sent afterwards, so a scenario cannot read their answers.
type Run struct {
	Requests []*Request
	// Subjects are the ids that must finish.
	Subjects []string
	newID    func() string
}

// Request is one that a scenario makes.
type Request struct {
	Trigger service.Trigger
	Input   service.Input
	Kind    RequestKind

	// A scenario may set the rest.

	// Name stands for it in the explorer's links, and Title in its buttons. Both default to the trigger's name.
	Name, Title string
	// Send sends it to a running stack. By default it goes to the route that the trigger is named after, with Input as
	// its JSON body. Send gets the subject's id, and returns it, or the id that the service has chosen in its place.
	Send func(ctx context.Context, call Caller, id string) (string, error)
	// When, if set, says at which moments verify may make it. Its World is that of System.Always.
	When func(w World, id string) bool
	// Sure says that a request of Meanwhile keeps coming until it has had its effect, as from a job or from a
	// sender that retries. A subject may then wait for it.
	Sure bool
}

// RequestKind is the method of Run that made a Request.
type RequestKind int

// The kinds.
const (
	Do RequestKind = iota
	Maybe
	Meanwhile
)

// Caller sends an HTTP request to a service or a fake of the running stack, and returns the JSON of its answer.
type Caller func(ctx context.Context, service string, request httpapi.Request) (jsontext.Value, error)

// Do adds a request that is always sent, after those of Do before it. verify tries every moment for it, and a repeat.
func (r *Run) Do[I service.Input, A any](request service.Request[I, A], input I) *Request {
	return r.add(Do, request.Trigger, input)
}

// Maybe adds a request that comes at any moment after those of Do before it, or never. verify tries all of that. load
// and chaos send it half of the time, and the console does not send it.
func (r *Run) Maybe[I service.Input, A any](request service.Request[I, A], input I) *Request {
	return r.add(Maybe, request.Trigger, input)
}

// Meanwhile is Maybe for a request that no customer sends, because a job or an outside system makes it: a deadline, or
// a callback. So only verify makes it.
func (r *Run) Meanwhile[I service.Input, A any](request service.Request[I, A], input I) *Request {
	return r.add(Meanwhile, request.Trigger, input)
}

// DoPlain is Do for a trigger that runs plain SQL. verify cannot run that, and says that it left the scenario out.
func (r *Run) DoPlain(trigger service.Trigger, body service.Input) *Request {
	return r.add(Do, trigger, body)
}

// Another returns the id of one more subject, for a scenario in which several compete.
func (r *Run) Another() string {
	r.Subjects = append(r.Subjects, r.newID())
	return r.Subjects[len(r.Subjects)-1]
}

func (r *Run) add(kind RequestKind, trigger service.Trigger, input service.Input) *Request {
	request := &Request{Trigger: trigger, Input: input, Kind: kind, Name: trigger.Name, Title: trigger.Name}
	r.Requests = append(r.Requests, request)
	return request
}

// Plan returns the scenario's requests, for subjects whose ids newID makes.
func (s *Scenario) Plan(newID func() string) *Run {
	r := &Run{newID: newID}
	s.Run(r, r.Another())
	return r
}

// NumberedIDs returns a maker of UUIDs that end in 1, 2, 3 and so on, so that every run in memory has the same ids.
func NumberedIDs() func() string {
	n := 0
	return func() string {
		n++
		return fmt.Sprintf("00000000-0000-7000-8000-%012d", n)
	}
}

// MayEnd says whether an outcome is among the scenario's Ends.
func (s *Scenario) MayEnd(outcome string) bool {
	return slices.Contains(s.Ends, outcome) || (len(s.Ends) == 0 && outcome != Refused)
}

// Safeguard is a protection that can be taken away from outside, with no switch in the rules, to show what it prevents.
type Safeguard struct {
	Name, Title string
	// Around runs in place of each rule. It calls apply, and may change the rule's tables before and after that.
	Around func(tables any, input service.Input, apply func())
}

// Lesson is a path through the first scenario of verify, which shows why a Safeguard is there.
type Lesson struct {
	Name, Title, Safeguard string
	Cues                   []Cue
}

// Cue runs the saga in its usual sequence until Move can be made, and makes it. With no Move it runs until nothing is
// left. Meanwhile the deliveries to the Held handlers wait. Moves are named as in the explorer's links, without their
// last part: "deliver:billing.charge", "call:billing.charge" or "request:cancel".
type Cue struct {
	Move string
	Held []string
}
