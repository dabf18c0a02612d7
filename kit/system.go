// Package kit describes a whole system as one value: its services, its scenarios, what must always hold, and when a
// subject has finished. A subject is the thing that a saga is about, such as an order or a transfer.
//
// Three packages take a System:
//
//	kit/cli      gives a binary every command: up, trace, verify, chaos, audit and the rest
//	kit/serve    gives a production binary only serve and ready, and links none of the tools
//	kit/kittest  runs it in go test
//
// docs/adopting.md builds one step by step, and docs/kit.md is the reference.
package kit

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"orderflow/shared/runner"
	"orderflow/shared/service"
)

// System is a saga with all that the tools need to run, trace and verify it.
type System struct {
	// Name begins the names of its exchange, queues and databases. It is a lower-case word, such as "bank".
	Name string
	// Noun is what pages and reports call one subject, such as "transfer". They add an s for the plural.
	Noun string
	// Services returns the services, in the sequence in which a subject meets them. The tools call it often, also just
	// to read the declarations, so it must not connect to anything.
	Services func(Env) []service.Service
	// Fakes, if set, returns the stand-ins for outside systems, such as a card processor. Each is a service with routes
	// and rules, and no handlers or events. Env.Client reaches one.
	Fakes func(Env) []service.Service

	Scenarios []Scenario
	// Given, if set, puts into memory the rows that migrations put into the databases, such as accounts or stock.
	Given func(World)

	// Always says what is wrong with one subject, or returns nil. It must hold at every moment, also while messages are
	// under way. Its World has that subject's rows.
	Always func(w World, id string) error
	// Overall, if set, is Always for what spans subjects, such as balances. Its World has the tables that belong to no
	// subject, and World.Each reads the others.
	Overall func(World) error
	// Finished says in a word how a subject has ended, such as "booked", or returns "" if it has not.
	Finished func(w World, id string) string
	// SurvivesPruning claims that a duplicate does no harm even after its inbox row has been pruned. verify then
	// leaves the inbox out, and lets every duplicate reach its rule.
	SurvivesPruning bool

	// Most systems need nothing below this line.

	// Tables declares tables that no rule takes, such as those of plain handlers, so that a World has them too.
	Tables []Tables
	// Exists says whether an id that has rows is one of the saga's subjects, and so must finish. By default each is.
	Exists func(w World, id string) bool
	// Describe says more about a subject than Finished does, for traces and reports.
	Describe func(w World, id string) Description
	// ParseID turns an id as a person has typed it into the stored form, or says why it is none.
	ParseID func(typed string) (string, error)
	// Index lets status count unfinished subjects, and lets load and audit wait for them more cheaply.
	Index *Index

	// Flags points to a struct whose fields become flags of up and serve. Its tags are those of
	// github.com/alecthomas/kong, and its method Validate() error is called if it has one. Services may read it.
	Flags any
	// Configure runs in each process of serve before its service starts, and may change how that is run.
	Configure func(Env, *runner.Config) error
	// Styles lists the ways in which the saga is written, if there are several. Env.Style says which one is wanted.
	Styles []Style
	// Namespace takes the place of Name in the names of exchanges, queues and databases. Several systems can share its
	// first word, as "shop" and "shop.returns" do. --namespace replaces that word.
	Namespace string

	// Safeguards and Lessons are for teaching, in verify --without and in explore.
	Safeguards []Safeguard
	Lessons    []Lesson
}

// Description is what System.Describe says about a subject. Every field is optional.
type Description struct {
	// Status is how far it has come, in a few words.
	Status string
	// Took is the time from its beginning to its end, if it has ended.
	Took time.Duration
	// Awaits says, as a sentence, what it waits for that is no message, such as a callback. It is then not stuck.
	Awaits string
	// Closed says that no message can matter to it any more, so that dlq discard need not insist on --force.
	Closed bool
	// Cents is the money at stake, which the audit reports with each violation.
	Cents int64
	// Record is added to the JSON of its trace.
	Record any
}

// Index holds two queries on the database of one service.
type Index struct {
	Service string
	// Unfinished selects the id and the start time of each subject that has not finished.
	Unfinished string
	// FinishedAt selects the id and the end time of each subject in the array $1 that has finished.
	FinishedAt string
}

// Style is a way of sequencing a saga.
type Style string

// The styles. A System with no Styles is a Choreography, whatever its services do.
const (
	Choreography  Style = "choreography"
	Orchestration Style = "orchestration"
	// Temporal makes up start a Temporal server. A workflow is no rule, so verify leaves this style out.
	Temporal Style = "temporal"
)

// Styles lists every Style.
var Styles = []Style{Choreography, Orchestration, Temporal}

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Style) UnmarshalText(text []byte) error {
	*s = Style(strings.ToLower(strings.TrimSpace(string(text))))
	if !slices.Contains(Styles, *s) {
		return fmt.Errorf("%q is not a style; choose from %v", text, Styles)
	}
	return nil
}

// Coordinator is the name of the service whose messages traces draw as commands.
const Coordinator = "orchestrator"
