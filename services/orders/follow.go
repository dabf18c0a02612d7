package orders

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/service"
)

// follow makes a handler of one of Progress's methods.
func follow[E events.Event](next func(Progress, E) Progress) func(context.Context, *service.Tx, E) error {
	return func(ctx context.Context, tx *service.Tx, event E) error {
		id := events.OrderID(event.Subject())
		var p Progress
		var email string
		var created time.Time
		err := tx.QueryRowContext(ctx, `
			SELECT status, coalesce(reason, ''), payment_step, fulfillment_step, customer_email, created_at FROM orders WHERE id = $1 FOR UPDATE`, id).
			Scan(&p.Status, &p.Reason, &p.Steps.Payment, &p.Steps.Fulfillment, &email, &created)
		if errors.Is(err, sql.ErrNoRows) {
			return failure.AsPermanent(fmt.Errorf("there is no order %s", id))
		}
		if err != nil || p.Status.Final() {
			return err
		}

		p = next(p, event)
		if p.Status == Cancelled {
			tx.Emit(events.OrderCancelled{Cancellation: events.Cancel(id, events.Reason(p.Reason)), CustomerEmail: email})
		}
		if p.Status.Final() {
			tx.Conclude(service.Outcome{Status: string(p.Status), Reason: events.Reason(p.Reason), Began: created})
		}
		_, err = tx.ExecContext(ctx, `
			UPDATE orders SET status = $2, reason = nullif($3, ''), payment_step = $4, fulfillment_step = $5,
				finished_at = CASE WHEN $6 THEN clock_timestamp() END, sweep_at = CASE WHEN NOT $6 THEN sweep_at END
			WHERE id = $1`, id, p.Status, p.Reason, p.Steps.Payment, p.Steps.Fulfillment, p.Status.Final())
		return err
	}
}
