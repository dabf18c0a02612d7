// Package work is the plumbing between package service and whatever runs a service: the runner, verify or a test.
// It holds handlers and rules with their types erased, and applies them. A service's author does not import it.
package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/postgres"
	"orderflow/shared/table"
)

// Input is what a rule takes: an event or a request.
type Input interface{ Subject() string }

// Answer is what a handler's outside call returned. For a request, it is where the rule's answer goes.
type Answer any

// Rule is a pure function of some tables and an input.
type Rule struct {
	Tables    *table.Declaration
	Locks     []table.Lock
	InputType reflect.Type
	Decide    func(tables any, input Input, answer Answer) Outcome
	// Mistake is what was wrong with the declaration. A service that has one refuses to start.
	Mistake error
}

// Access names the rows that the rule uses for an input.
func (r *Rule) Access(input Input) table.Access { return table.Access{Input: input, Locks: r.Locks} }

// Step is plain work: any SQL, in a transaction of its own.
type Step func(ctx context.Context, tx postgres.Querier) (Outcome, error)

// Work is one message or request, ready for its transaction. It has either a Rule or a Step.
type Work struct {
	// Name is the handler's or the trigger's. It is empty for Transact.
	Name  string
	Emits []events.Event
	// Cause is the message's envelope, or nil for a request.
	Cause *events.Head

	Rule   *Rule
	Input  Input
	Answer Answer
	Step   Step

	// Outcome is set by Apply, which is not called for a Duplicate.
	Outcome   Outcome
	Duplicate bool
}

// Commit commits a request's Work together with its events. An error means that nothing was committed, unless it
// is postgres.ErrOutcomeUnknown.
type Commit func(context.Context, *Work) error

// Apply runs the rule on state, or the plain step on tx, and checks its Outcome.
func (w *Work) Apply(ctx context.Context, tx postgres.Querier, state *table.State) (err error) {
	defer failure.Recover(&err)
	if w.Rule != nil {
		err = w.decide(state)
	} else {
		w.Outcome, err = w.Step(ctx, tx)
		w.Outcome.Effect = cmp.Or(w.Outcome.Effect, Done)
	}
	switch {
	case err != nil:
		return err
	case w.Outcome.Refusal != nil && len(w.Outcome.Emitted) > 0:
		return w.mistake(fmt.Errorf("both refused its input and emitted %s. Refused commits nothing; "+
			"to reject with an event, use Did(...) or Ignored(...), and Emit", w.Outcome.Emitted[0].Type()))
	case w.Outcome.Refusal != nil && (w.Cause != nil || w.Rule == nil):
		return w.Outcome.Refusal // only a rollback takes back an inbox row, or plain SQL
	}
	return w.checkEmitted()
}

func (w *Work) decide(state *table.State) error {
	changed, err := state.Change(w.Rule.Access(w.Input), func() {
		w.Outcome = w.Rule.Decide(state.Value, w.Input, w.Answer)
	})
	if err != nil {
		return w.blame(err)
	}
	if w.Outcome.Effect == "" || w.Outcome.Changed() != changed {
		return w.mistake(errors.New("must return Did or Undid if it changed a row, and Ignored or Refused if not"))
	}
	return nil
}

func (w *Work) checkEmitted() error {
	for _, event := range w.Outcome.Emitted {
		if !slices.ContainsFunc(w.Emits, func(declared events.Event) bool { return declared.Type() == event.Type() }) {
			return w.mistake(fmt.Errorf("emitted %s without declaring it", event.Type()))
		}
	}
	return nil
}

func (w *Work) blame(err error) error   { return fmt.Errorf("%s: %w", cmp.Or(w.Name, "Transact"), err) }
func (w *Work) mistake(err error) error { return failure.AsPermanent(w.blame(err)) }
