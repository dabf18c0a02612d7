// Package trace rebuilds one order's history, across services, from their outboxes and inboxes.
package trace

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"time"

	"orderflow/internal/styles"
	"orderflow/services/orders"
)

// Trace is an order's events as a causal tree.
type Trace struct {
	Style styles.Style `json:"style"`
	Order orders.Order `json:"order"`
	// Events are the roots: those that a request, the deadline or a foreign client began.
	Events []*Event `json:"events"`
	// Waiting says where unfinished work waits, and why.
	Waiting []string `json:"waiting"`
	// Unreadable lists the services whose databases did not answer.
	Unreadable []string `json:"unreadable,omitempty"`
}

// State is how far an event's publishing, or its delivery to one service, has come.
type State string

// The states.
const (
	Pending  State = "pending" // in the outbox
	Queued   State = "queued"
	Retrying State = "retrying"
	Dead     State = "dead"
	Done     State = "done"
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
	p.State, p.At, p.Milliseconds = Done, at, float64(max(at.Sub(from), 0).Microseconds())/1000
}

// Event is one event, with what became of it.
type Event struct {
	ID          string          `json:"id"`
	Type        string          `json:"type"`
	Service     string          `json:"service"`
	CausationID string          `json:"causation_id,omitempty"`
	CreatedAt   time.Time       `json:"created_at"`
	Data        json.RawMessage `json:"data"`
	Outbox      Progress        `json:"outbox"`
	Deliveries  []*Delivery     `json:"deliveries"`
}

// Delivery is one event at one service.
type Delivery struct {
	Service string `json:"service"`
	Handler string `json:"handler"`
	// Source is the handler's file and line.
	Source string `json:"source,omitempty"`
	Progress
	Duplicates int      `json:"duplicates"`
	Emitted    []*Event `json:"emitted"`
}

// All yields every event, each before its effects.
func (t *Trace) All() iter.Seq[*Event] {
	return func(yield func(*Event) bool) { walk(t.Events, yield) }
}

func walk(events []*Event, yield func(*Event) bool) bool {
	for _, event := range events {
		if !yield(event) {
			return false
		}
		for _, delivery := range event.Deliveries {
			if !walk(delivery.Emitted, yield) {
				return false
			}
		}
	}
	return true
}

// Settled says that the order is final, and that every event has reached every subscriber.
func (t *Trace) Settled() bool { return t.Order.Status.Final() && len(t.Waiting) == 0 }

// Duplicates counts the deliveries that inboxes dropped.
func (t *Trace) Duplicates() (n int) {
	for event := range t.All() {
		for _, delivery := range event.Deliveries {
			n += delivery.Duplicates
		}
	}
	return n
}

// Hop is a transaction, done or awaited: a delivery of Event or, if Delivery is nil, the commit of a root Event.
type Hop struct {
	Event    *Event
	Delivery *Delivery
	At       time.Time
}

// Hops lists the transactions in the order in which they ran, then those that are awaited.
func (t *Trace) Hops() (hops []Hop) {
	var add func(event *Event, after time.Time)
	add = func(event *Event, after time.Time) {
		for _, delivery := range event.Deliveries {
			at := delivery.At
			if !at.IsZero() && at.Before(after) { // clocks differ, but no effect precedes its cause
				at = after
			}
			hops = append(hops, Hop{event, delivery, at})
			for _, emitted := range delivery.Emitted {
				add(emitted, at)
			}
		}
	}
	for _, root := range t.Events {
		hops = append(hops, Hop{Event: root, At: root.CreatedAt})
		add(root, root.CreatedAt)
	}
	never := time.Now().AddDate(1, 0, 0)
	slices.SortStableFunc(hops, func(a, b Hop) int { return cmp.Or(a.At, never).Compare(cmp.Or(b.At, never)) })
	return hops
}
