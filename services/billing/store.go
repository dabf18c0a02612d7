package billing

import (
	"context"

	"orderflow/shared/events"
	"orderflow/shared/service"
)

func (p *Payment) columns() []any {
	return []any{&p.Status, &p.AmountCents, &p.Reason, &p.WasConfirmed}
}

// Lock implements service.State.
func (b *Books) Lock(ctx context.Context, tx service.Querier, inputs []service.Input) error {
	return b.Payments.Lock(ctx, tx, service.Subjects[events.OrderID](inputs), (*Payment).columns, `
		SELECT order_id, status, amount_cents, coalesce(reason, ''), confirmed
		FROM payments WHERE order_id = ANY ($1) ORDER BY order_id FOR UPDATE`)
}

// saved is the rows to write, from one array for each column.
const saved = `unnest($1::uuid[], $2::text[], $3::bigint[], $4::text[], $5::boolean[])
	AS new (id, status, cents, reason, confirmed)`

// Save implements service.State.
func (b *Books) Save(ctx context.Context, tx service.Querier) error {
	if err := b.Payments.Insert(ctx, tx, (*Payment).columns, `
		INSERT INTO payments (order_id, status, amount_cents, reason, confirmed)
		SELECT id, status, cents, nullif(reason, ''), confirmed FROM `+saved); err != nil {
		return err
	}
	return b.Payments.Update(ctx, tx, (*Payment).columns, `
		UPDATE payments SET status = new.status, amount_cents = cents, reason = nullif(new.reason, ''),
			confirmed = new.confirmed, updated_at = now()
		FROM `+saved+` WHERE order_id = ANY ($1) AND order_id = id`)
}

// Describe implements service.Describer.
func (b *Books) Describe(id string) string {
	payment, exists := b.Payments.Get(events.OrderID(id))
	switch {
	case !exists:
		return ""
	case payment.Status == Declined || payment.Status == Voided:
		return "payment " + string(payment.Status)
	}
	return "payment " + string(payment.Status) + ", " + events.Money(payment.AmountCents)
}
