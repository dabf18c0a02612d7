package orders

import (
	"context"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

const sweepBatch = 200

// cancel asks for an order to be stopped. Only fulfillment can decide whether it is too late.
func cancel(ctx context.Context, tx *service.Tx, id events.OrderID) error {
	asked, err := postgres.Changed(tx.ExecContext(ctx, `
		UPDATE orders SET status = 'cancelling', reason = $2 WHERE id = $1 AND status IN ('pending', 'paid')`,
		id, events.ReasonCustomerRequest))
	if asked > 0 {
		tx.Emit(events.CancelRequested{Cancellation: events.Cancel(id, events.ReasonCustomerRequest)})
	}
	return err
}

// sweep asks to cancel every order that is past its deadline, and asks again each time the order's
// age has doubled. Services answer a repeat by restating what they decided, so an order ends even
// if the broker lost its events.
func (s shop) sweep(ctx context.Context, store service.Store) error {
	fields := func(c *events.Cancellation) []any { return []any{&c.OrderID, &c.Reason} }
	for {
		var overdue []events.Cancellation
		err := store.Transact(ctx, func(ctx context.Context, tx *service.Tx) (err error) {
			overdue, err = postgres.All(ctx, tx, fields, `
				UPDATE orders SET status = 'cancelling', reason = coalesce(reason, $1),
					sweep_at = now() + greatest(now() - created_at, make_interval(secs => $2))
				WHERE id = ANY (ARRAY(
					SELECT id FROM orders WHERE sweep_at <= now() ORDER BY sweep_at LIMIT $3 FOR UPDATE SKIP LOCKED))
				RETURNING id, reason`, events.ReasonDeadline, s.deadline.Seconds(), sweepBatch)
			for _, cancellation := range overdue {
				tx.Emit(events.CancelRequested{Cancellation: cancellation})
			}
			return err
		})
		if err != nil || len(overdue) < sweepBatch {
			return err
		}
	}
}
