// Package trace tells one subject's history across services, from what each of them recorded.
package trace

import (
	"encoding/json/jsontext"
	"time"

	"orderflow/kit"
)

// Trace is all that happened to one subject, such as an order.
type Trace struct {
	Style   kit.Style `json:"style"`
	Subject string    `json:"subject"`
	// Status says how far it has come, and Outcome how it has finished. Both are empty where that is not known.
	Status  string `json:"status,omitempty"`
	Outcome string `json:"outcome,omitempty"`
	// Record is that of the System's Description. It keeps the name under which the order system released it.
	Record any `json:"order,omitempty"`
	// Steps is the timeline: the transactions in the order of their clocks, then those that are awaited.
	Steps []*Step `json:"steps"`
	// Events is the same as a causal tree. Its roots are the events that no other led to.
	Events []*Event `json:"events"`
	// State is what each part holds about the subject now.
	State []Holding `json:"state"`
	// Waiting says where unfinished work waits, and why.
	Waiting []string `json:"waiting"`
	// Stalled says that the work is unfinished, and that nothing is under way or dead that could finish it.
	Stalled bool `json:"stalled"`
	// AwaitsOutside says that the subject waits for an answer that is no message.
	AwaitsOutside bool `json:"awaits_outside,omitempty"`
	// Unreadable lists the services whose databases did not answer.
	Unreadable []string `json:"unreadable,omitempty"`
	// Lanes names the services.
	Lanes []string `json:"services"`

	// Noun is what to call the subject.
	Noun string `json:"-"`

	all []*Event
	// stored says that some service has a row of it, and unfinished that the System says that it has yet to end.
	stored, unfinished bool
	description        kit.Description
}

// Holding is one part's record of the subject.
type Holding struct {
	Part  string `json:"part"`
	Holds string `json:"holds"`
}

// Step is one transaction, done or awaited.
type Step struct {
	Number int `json:"number"`
	// Key stays the same while the timeline grows.
	Key     string `json:"key"`
	Service string `json:"service"`
	// Handler also names a request or a job. It is empty where that was not recorded.
	Handler string `json:"handler"`
	// Heard is the type of the message that began the step, and From its sender.
	Heard string `json:"heard,omitempty"`
	From  string `json:"from,omitempty"`
	// Command says that a coordinator sent it.
	Command bool `json:"command,omitempty"`
	// Cause is the Key of the step that sent it.
	Cause string    `json:"cause,omitempty"`
	State State     `json:"state"`
	At    time.Time `json:"at,omitzero"`
	// Did is the step's own words. It is empty if it recorded none.
	Did         string   `json:"did"`
	Ignored     bool     `json:"ignored"`
	Compensates bool     `json:"compensates"`
	Emits       []string `json:"emits"`
	// Notes are the retries, the duplicates, and the events that no service subscribes to.
	Notes []string `json:"notes"`

	Event    *Event    `json:"-"`
	Delivery *Delivery `json:"-"`
	Emitted  []*Event  `json:"-"`
}

// State is how far an event's publishing, or its delivery to one service, has come.
type State string

// The states.
const (
	Pending   State = "pending" // in the outbox
	Queued    State = "queued"  // published, and not committed
	Retrying  State = "retrying"
	Dead      State = "dead"
	Discarded State = "discarded"
	Done      State = "done"
)

// Progress is the fate of an outbox row or of a delivery.
type Progress struct {
	State State `json:"state"`
	// At is when it was done, and Milliseconds how long it waited for that.
	At           time.Time `json:"at,omitzero"`
	Milliseconds float64   `json:"ms"`
	Retries      int       `json:"retries"`
	LastError    string    `json:"last_error,omitempty"`
	DeadLetter   string    `json:"dead_letter,omitempty"`
}

// Took is Milliseconds as a Duration.
func (p Progress) Took() time.Duration {
	return time.Duration(p.Milliseconds * float64(time.Millisecond))
}

func (p *Progress) finish(from, at time.Time) {
	p.State, p.At = Done, at
	if !from.IsZero() {
		p.Milliseconds = float64(max(at.Sub(from), 0).Microseconds()) / 1000
	}
}

// Event is one event, with what became of it.
type Event struct {
	ID          string    `json:"id"`
	Type        string    `json:"type"`
	Service     string    `json:"service"`
	CausationID string    `json:"causation_id,omitempty"`
	CreatedAt   time.Time `json:"created_at"`
	// Data is null for an event that is known only from its consumer's journal.
	Data       jsontext.Value `json:"data"`
	Outbox     Progress       `json:"outbox"`
	Deliveries []*Delivery    `json:"deliveries"`
	// Unsubscribed says that no service subscribes to its type.
	Unsubscribed bool `json:"unsubscribed,omitempty"`

	// InOutbox says that a service's outbox has it, so that it can be sent again.
	InOutbox bool `json:"-"`
	sentBy   *Step
	// republished is when it was last published.
	republished time.Time
}

// Delivery is one event at one service.
type Delivery struct {
	Service string `json:"service"`
	Handler string `json:"handler"`
	// Source is the handler's file and line.
	Source string `json:"source,omitempty"`
	Progress
	Did        string   `json:"did,omitempty"`
	Ignored    bool     `json:"ignored"`
	Duplicates int      `json:"duplicates"`
	Emitted    []*Event `json:"emitted"`

	// failing is its row in the service's outbox, which may outlast its commit: sending an e-mail comes after that.
	failing Progress
}

// Settled says that nothing is left to do.
func (t *Trace) Settled() bool { return len(t.Waiting) == 0 }

// Duplicates counts the deliveries that inboxes dropped.
func (t *Trace) Duplicates() int { return duplicates(t.Events) }

func duplicates(events []*Event) (n int) {
	for _, event := range events {
		for _, d := range event.Deliveries {
			n += d.Duplicates + duplicates(d.Emitted)
		}
	}
	return n
}
