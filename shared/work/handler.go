package work

import (
	"context"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
	"orderflow/shared/table"
)

// Handler reacts to one type of event. It has either a Rule or Plain.
type Handler struct {
	// Name is what traces and metrics call it. It can be changed at any time.
	Name     string
	Consumes events.Event
	Emits    []events.Event
	// Source is the file and line of the declaration.
	Source string

	// Decode returns the event as the handler's functions take it.
	Decode func(events.Received) (events.Event, error)
	// Call, if set, runs before the transaction. For a rule, rows is its tables, and otherwise a postgres.Querier.
	Call  func(ctx context.Context, rows any, event events.Event) (Answer, error)
	Rule  *Rule
	Plain func(ctx context.Context, tx postgres.Querier, event events.Event, answer Answer) (Outcome, error)
}

// Peek returns the rows that a rule would see for an input, with no lock.
type Peek func(context.Context, *Rule, Input) (*table.State, error)

// Prepare makes the handler's outside call, if it has one, and returns the work to commit. event is what Decode
// returned. A plain handler's call gets db, and a rule's gets what peek finds.
func (h Handler) Prepare(
	ctx context.Context, db postgres.Querier, peek Peek, head events.Head, event events.Event,
) (w *Work, err error) {
	w = h.Work(event, nil)
	w.Cause = &head
	switch {
	case h.Call == nil:
	case h.Rule == nil:
		w.Answer, err = h.Call(events.WithHead(ctx, head), db, event)
	default:
		var state *table.State
		if state, err = peek(ctx, h.Rule, event); err == nil {
			w.Answer, err = h.CallOn(events.WithHead(ctx, head), state, event)
		}
	}
	return w, err
}

// CallOn makes a rule's outside call, which can read the state's rows but not change them.
func (h Handler) CallOn(ctx context.Context, state *table.State, event events.Event) (answer Answer, err error) {
	call := func(tables any) { answer, err = h.Call(ctx, tables, event) }
	if misuse := state.Look(h.Rule.Access(event), call); misuse != nil {
		return nil, h.Work(event, nil).blame(misuse)
	}
	return answer, err
}

// Work returns the handler's work for one event, given the answer of its call.
func (h Handler) Work(event events.Event, answer Answer) *Work {
	w := &Work{Name: h.Name, Emits: h.Emits, Rule: h.Rule, Input: event, Answer: answer}
	if h.Rule == nil {
		w.Step = func(ctx context.Context, tx postgres.Querier) (Outcome, error) {
			if w.Cause != nil {
				ctx = events.WithHead(ctx, *w.Cause)
			}
			return h.Plain(ctx, tx, event, w.Answer)
		}
	}
	return w
}
