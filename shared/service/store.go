package service

import (
	"cmp"
	"context"
	"reflect"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
	"orderflow/shared/table"
	"orderflow/shared/work"
)

// Querier runs SQL on the service's own database.
type Querier = postgres.Querier

// Store is the service's database, as its routes and its jobs get it.
type Store struct {
	Querier
	// Commit is the runner's. Transact and Request.Do call it.
	Commit work.Commit
}

// Transact runs step once, in a transaction of its own, and commits its writes and its events together. An error
// means that neither was committed, unless it is postgres.ErrOutcomeUnknown.
func (s Store) Transact(ctx context.Context, step func(context.Context, *Tx) error) error {
	return s.Commit(ctx, plainWork(step))
}

func plainWork(step func(context.Context, *Tx) error) *work.Work {
	return &work.Work{Step: func(ctx context.Context, querier Querier) (Outcome, error) {
		tx := Tx{Querier: querier}
		err := step(ctx, &tx)
		return tx.outcome, err
	}}
}

// Read returns the rows of some subjects, in S, a struct of Rows. It takes no locks, and changes to S are not saved.
// Asking S for any other row panics, since it cannot know whether that exists.
func (s Store) Read[S any](ctx context.Context, subjects ...string) (*S, error) {
	tables, err := table.Declare(reflect.TypeFor[*S]())
	if err != nil {
		return nil, err
	}
	state, err := tables.Read(ctx, s.Querier, subjects...)
	if err != nil {
		return nil, err
	}
	return state.Value.(*S), nil
}

// Tx is the transaction of a plain handler, or of Transact. If the function that gets it returns an error, nothing is
// committed. A message is then tried again later, and a request is not.
type Tx struct {
	Querier
	outcome Outcome
}

// Emit adds an event to the outbox. It is published if and only if the transaction commits.
func (tx *Tx) Emit(event events.Event) { tx.outcome = tx.outcome.Emit(event) }

// Record says what the step did, for `orderflow trace` to show. It is optional.
func (tx *Tx) Record(outcome Outcome) {
	outcome.Refusal = cmp.Or(tx.outcome.Refusal, outcome.Refusal) // a later Record does not cancel a refusal
	tx.outcome = outcome.Emit(tx.outcome.Emitted...)
}
