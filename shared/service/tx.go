package service

import (
	"context"
	"time"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
)

// Querier runs SQL on the service's own database.
type Querier = postgres.Querier

// Step is the part of some work that commits atomically. It may be rolled back and run again, and
// other steps may share its transaction, so it touches nothing but tx. An error means "try again";
// a business refusal is an event or a result.
type Step func(ctx context.Context, tx *Tx) error

// Nothing is the step of a handler that finds its work already done.
func Nothing(context.Context, *Tx) error { return nil }

// Store is a service's database.
type Store interface {
	Querier
	// Transact commits the step's writes and its events together, or neither.
	Transact(ctx context.Context, step Step) error
}

// Tx is an open business transaction.
type Tx struct {
	Querier
	Emitted   []events.Event
	Concluded []Outcome
}

// Emit adds an event to the outbox. It is published if and only if the transaction commits.
func (tx *Tx) Emit(event events.Event) { tx.Emitted = append(tx.Emitted, event) }

// Merge lets a postgres.Statement be merged with those of the other steps in the transaction.
func (tx *Tx) Merge(ctx context.Context, statement *postgres.Statement) error {
	return postgres.Merge(ctx, tx.Querier, statement)
}

// Outcome is how a saga ended.
type Outcome struct {
	Status string
	Reason events.Reason
	Began  time.Time
}

// Conclude records that this transaction ends a saga.
func (tx *Tx) Conclude(outcome Outcome) { tx.Concluded = append(tx.Concluded, outcome) }
