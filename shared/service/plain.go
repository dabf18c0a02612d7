package service

import (
	"cmp"
	"context"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
)

// Querier runs SQL on the service's own database.
type Querier = postgres.Querier

// Step is plain work: any SQL, in a transaction of its own. If it returns an error, nothing is
// committed. A message is then tried again later, and a request is not.
type Step func(ctx context.Context, tx *Tx) error

// Nothing is the step of a handler that finds its work already done.
func Nothing(_ context.Context, tx *Tx) error {
	tx.Record(Ignored("the handler found nothing to write"))
	return nil
}

// Tx is a Step's transaction.
type Tx struct {
	Querier
	outcome Outcome
}

// Emit adds an event to the outbox. It is published if and only if the transaction commits.
func (tx *Tx) Emit(event events.Event) { tx.outcome = tx.outcome.Emit(event) }

// Record says what the step did, for `orderflow trace` to show. It is optional.
func (tx *Tx) Record(outcome Outcome) {
	outcome.Refusal = cmp.Or(tx.outcome.Refusal, outcome.Refusal) // a later word does not take a refusal back
	tx.outcome = outcome.Emit(tx.outcome.Emitted...)
}

// On declares a plain handler: one message, one transaction.
func On[E events.Event](name string, handle func(context.Context, *Tx, E) error, emits ...events.Event) Handler {
	return plain(declare[E](name, emits), func(_ context.Context, _ Querier, e events.Envelope[E]) (Step, error) {
		return func(ctx context.Context, tx *Tx) error { return handle(ctx, tx, e.Data) }, nil
	})
}

// OnCalling declares a plain handler that calls outside. call runs with no transaction open, and returns
// the step to commit. It runs for every copy of an event, so what it calls must deduplicate.
func OnCalling[E events.Event](
	name string, call func(context.Context, Querier, E) (Step, error), emits ...events.Event,
) Handler {
	return plain(declare[E](name, emits), func(ctx context.Context, db Querier, e events.Envelope[E]) (Step, error) {
		return call(ctx, db, e.Data)
	})
}

// OnEnvelope is OnCalling for a handler that needs the event's id, source or time.
func OnEnvelope[E events.Event](
	name string, call func(context.Context, Querier, events.Envelope[E]) (Step, error), emits ...events.Event,
) Handler {
	return plain(declare[E](name, emits), call)
}

func plain[E events.Event](h Handler, call func(context.Context, Querier, events.Envelope[E]) (Step, error)) Handler {
	h.plain = func(ctx context.Context, db Querier, head events.Head, event events.Event) (Step, error) {
		return call(ctx, db, events.Envelope[E]{Head: head, Data: event.(E)})
	}
	return h
}
