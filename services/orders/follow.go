package orders

import (
	"context"
	"fmt"
	"time"

	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

// follow makes a handler of one of Progress's methods.
func follow[E events.Event](next func(Progress, E) Progress) func(context.Context, *service.Tx, E) error {
	return func(ctx context.Context, tx *service.Tx, event E) error {
		id := events.OrderID(event.Subject())
		var p Progress
		var email string
		var created time.Time
		found, err := postgres.Merged(tx, `
			SELECT id, status, coalesce(reason, ''), payment_step, fulfillment_step, customer_email, created_at
			FROM orders WHERE id = ANY ($1) ORDER BY id FOR UPDATE`, id).
			Run(ctx, &p.Status, &p.Reason, &p.Steps.Payment, &p.Steps.Fulfillment, &email, &created)
		if err == nil && !found {
			return failure.AsPermanent(fmt.Errorf("there is no order %s", id))
		}
		if err != nil || p.Status.Final() {
			return err
		}

		p = next(p, event)
		reason := events.Reason(p.Reason)
		if p.Status == Cancelled {
			tx.Emit(events.OrderCancelled{Cancellation: events.Cancel(id, reason), CustomerEmail: email})
		}
		if p.Status.Final() {
			tx.Conclude(service.Outcome{Status: string(p.Status), Reason: reason, Began: created})
		}
		return p.store(ctx, tx, id)
	}
}

func (p Progress) store(ctx context.Context, tx *service.Tx, id events.OrderID) error {
	_, err := postgres.Merged(tx, `
		UPDATE orders SET status = new.status, reason = nullif(new.reason, ''),
			payment_step = payment, fulfillment_step = fulfillment,
			finished_at = CASE WHEN final THEN clock_timestamp() END,
			sweep_at = CASE WHEN NOT final THEN sweep_at END
		FROM unnest($1::uuid[], $2::text[], $3::text[], $4::text[], $5::text[], $6::boolean[])
			AS new (id, status, reason, payment, fulfillment, final)
		WHERE orders.id = ANY ($1) AND orders.id = new.id`,
		id, p.Status, p.Reason, p.Steps.Payment, p.Steps.Fulfillment, p.Status.Final()).Run(ctx)
	return err
}
