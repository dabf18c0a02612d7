package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"orderflow/shared/events"
	"orderflow/shared/failure"
)

// Store is a service's database.
type Store interface {
	Querier
	// Transact runs a step once, in a transaction of its own, and commits its writes and its events
	// together. An error means that neither was committed, unless it is postgres.ErrOutcomeUnknown.
	Transact(ctx context.Context, step Step) error
	Committer
	// Peek returns the rows that rules would see for an input, with no lock. Handler.Prepare calls it.
	Peek(ctx context.Context, rules *Rules, input Input) (State, error)
}

// Committer commits the Work of a Request, as Transact does a step.
type Committer interface {
	Commit(ctx context.Context, work *Work) error
}

// Work is one message or request, ready for its transaction: a rule with its input, or a plain step.
type Work struct {
	// Name is the handler's or the trigger's. It is empty for Transact.
	Name  string
	Emits []events.Event
	// Cause is the message's envelope, or nil for a request.
	Cause *events.Head
	Rules *Rules
	Input Input
	// Outcome is set by Apply, which is not called for a Duplicate.
	Outcome   Outcome
	Duplicate bool

	answer Answer
	step   Step
}

// Plain returns the Work of a step that may emit these events.
func Plain(step Step, emits []events.Event) *Work { return &Work{step: step, Emits: emits} }

// Run is Lock, Apply and Save, for a caller that has no inbox and publishes the outcomes' events itself.
func Run(ctx context.Context, tx Querier, group ...*Work) error {
	state, err := Lock(ctx, tx, group)
	for _, work := range group {
		if err == nil {
			err = work.Apply(ctx, tx, state)
		}
	}
	if err != nil {
		return err
	}
	return Save(ctx, tx, state)
}

// Lock returns the rows that a group's rules need. They all have one type of State. Plain work has none.
func Lock(ctx context.Context, tx Querier, group []*Work) (_ State, err error) {
	if len(group) == 0 || group[0].Rules == nil {
		return nil, nil
	}
	defer failure.Recover(&err)
	state, inputs := group[0].Rules.NewState(), make([]Input, len(group))
	for i, work := range group {
		inputs[i] = work.Input
	}
	for _, t := range tablesOf(state) {
		t.open(locking)
	}
	return state, state.Lock(ctx, tx, inputs)
}

// Save writes what the rules changed in a state that Lock returned.
func Save(ctx context.Context, tx Querier, state State) (err error) {
	if state == nil {
		return nil
	}
	defer failure.Recover(&err)
	if err := state.Save(ctx, tx); err != nil {
		return err
	}
	return checkSaved(state)
}

// Apply runs the rule on state, or the plain step on tx, and checks its Outcome.
func (w *Work) Apply(ctx context.Context, tx Querier, state State) (err error) {
	defer failure.Recover(&err)
	if w.Rules == nil {
		plain := Tx{Querier: tx}
		if err := w.step(ctx, &plain); err != nil {
			return err
		}
		w.Outcome = plain.outcome
		w.Outcome.Effect = cmp.Or(w.Outcome.Effect, Done)
	} else {
		before := edits(state)
		w.Outcome = w.Rules.decide(state, w.Input, w.answer)
		if w.Outcome.Effect == "" || (w.Outcome.Effect == Unchanged) != (edits(state) == before) {
			return w.mistake(errors.New("must return Did or Undid if it put a row, and Ignored or Refused if not"))
		}
	}
	switch {
	case w.Outcome.Refusal != nil && len(w.Outcome.Emitted) > 0:
		return w.mistake(fmt.Errorf("both refused its input and emitted %s. Refused commits nothing; "+
			"to reject with an event, use Did(...) or Ignored(...), and Emit", w.Outcome.Emitted[0].Type()))
	case w.Outcome.Refusal != nil && (w.Cause != nil || w.Rules == nil):
		return w.Outcome.Refusal // only a rollback takes back an inbox row, or plain SQL
	}
	return w.checkEmitted()
}

func (w *Work) checkEmitted() error {
	for _, event := range w.Outcome.Emitted {
		if !slices.ContainsFunc(w.Emits, func(declared events.Event) bool { return declared.Type() == event.Type() }) {
			return w.mistake(fmt.Errorf("emitted %s without declaring it", event.Type()))
		}
	}
	return nil
}

func (w *Work) mistake(err error) error {
	return failure.AsPermanent(fmt.Errorf("the step %s %w", w.Name, err))
}
