package billing

import (
	"context"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

// What each step does, by the payment's status:
//
//	           charge                   reverse
//	(no row)   confirmed or declined    refunded or voided, as the gateway answers
//	confirmed  nothing                  refunded
//	any other  nothing                  restates it

// Status is what became of an order's money.
type Status string

// The statuses.
const (
	Confirmed Status = "confirmed"
	Declined  Status = "declined"
	Refunded  Status = "refunded"
	Voided    Status = "voided"
)

// charge takes the order's total, once.
func charge(
	ctx context.Context, db service.Querier, gateway Gateway, order events.Order, token string,
) (service.Step, error) {
	if decided, err := find(ctx, db, order.OrderID); err != nil || decided.Status != "" {
		return service.Nothing, err
	}
	answer, err := gateway.Charge(ctx, "charge:"+string(order.OrderID), Charge{order.OrderID, order.TotalCents, token})
	if err != nil || answer.Status == Voided { // the reversal got there first, and will report
		return service.Nothing, err
	}
	return func(ctx context.Context, tx *service.Tx) error {
		first, err := postgres.Merged(tx, `
			INSERT INTO payments (order_id, status, amount_cents, confirmed)
			SELECT * FROM unnest($1::uuid[], $2::text[], $3::bigint[], $4::boolean[])
			ON CONFLICT DO NOTHING RETURNING order_id`,
			order.OrderID, answer.Status, answer.AmountCents, answer.Status == Confirmed).Run(ctx)
		if err != nil || !first { // it was decided while we were calling
			return err
		}
		if answer.Status == Confirmed {
			tx.Emit(events.PaymentConfirmed{Order: order})
		} else {
			tx.Emit(events.PaymentDeclined{About: order.About})
		}
		return nil
	}, nil
}

// reverse leaves the customer net zero. It asks the gateway even when there is no row, because a
// charge may be in flight, or may have gone through with its reply lost.
func reverse(ctx context.Context, db service.Querier, gateway Gateway, c events.Cancellation) (service.Step, error) {
	payment, err := find(ctx, db, c.OrderID)
	if err != nil {
		return nil, err
	}
	answer := Answer{payment.Status, payment.AmountCents}
	if payment.Status == "" || payment.Status == Confirmed {
		if answer, err = gateway.Reverse(ctx, "reverse:"+string(c.OrderID), c.OrderID); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, tx *service.Tx) error {
		if _, err := tx.ExecContext(ctx, `
			INSERT INTO payments (order_id, status, amount_cents, reason) VALUES ($1, $2, $3, $4)
			ON CONFLICT (order_id) DO UPDATE SET status = $2, reason = $4, updated_at = now()
			WHERE payments.status = 'confirmed'`,
			c.OrderID, answer.Status, answer.AmountCents, c.Reason); err != nil {
			return err
		}
		settled, err := find(ctx, tx, c.OrderID)
		if err != nil {
			return err
		}
		switch cancellation := events.Cancel(c.OrderID, settled.Reason); settled.Status {
		case Refunded:
			tx.Emit(events.PaymentRefunded{Cancellation: cancellation, AmountCents: settled.AmountCents})
		case Voided:
			tx.Emit(events.PaymentVoided{Cancellation: cancellation})
		default:
			tx.Emit(events.PaymentDeclined{About: c.About})
		}
		return nil
	}, nil
}

// Payment is billing's record of one order. Its Status is empty if there is none.
type Payment struct {
	OrderID     events.OrderID `json:"order_id"`
	Status      Status         `json:"status"`
	AmountCents int64          `json:"amount_cents"`
	Reason      events.Reason  `json:"reason,omitempty"`
}

func find(ctx context.Context, db service.Querier, id events.OrderID) (Payment, error) {
	p := Payment{OrderID: id}
	_, err := postgres.Merged(db, `
		SELECT order_id, status, amount_cents, coalesce(reason, '') FROM payments WHERE order_id = ANY ($1)`, id).
		Run(ctx, &p.Status, &p.AmountCents, &p.Reason)
	return p, err
}
