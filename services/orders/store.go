package orders

import (
	"context"
	"fmt"

	"github.com/lib/pq"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

func (r *Record) columns() []any { return append(r.fields(), &r.Key, &r.Digest, &r.SweepAt) }

// Lock implements service.State. Prices are read without a lock: an order takes the price that it sees.
func (s *Shop) Lock(ctx context.Context, tx service.Querier, inputs []service.Input) error {
	var skus []string
	keys := pq.StringArray{}
	for _, input := range inputs {
		if p, places := input.(Placement); places {
			skus, keys = append(skus, events.SKUs(p.Items)...), append(keys, p.Key)
		}
	}
	if err := s.Prices.Read(ctx, tx, skus, postgres.Column[int64],
		`SELECT sku, price_cents FROM products WHERE sku = ANY ($1)`); err != nil {
		return err
	}
	return s.Orders.Lock(ctx, tx, service.Subjects[events.OrderID](inputs), (*Record).columns, `
		SELECT id, `+orderColumns+`, coalesce(idempotency_key, ''), request_digest, coalesce(sweep_at, created_at)
		FROM orders WHERE id = ANY ($1::uuid[] || ARRAY(SELECT id FROM orders WHERE idempotency_key = ANY ($2)))
		ORDER BY orders.id FOR UPDATE`, keys)
}

func (r *Record) progress() []any {
	return []any{&r.Status, &r.Reason, &r.Steps.Payment, &r.Steps.Fulfillment, &r.SweepAt}
}

func (r *Record) placed() []any {
	return append(r.progress(),
		&r.Key, &r.Digest, &r.CustomerEmail, &r.ShippingAddress, postgres.AsJSON(&r.Items), &r.TotalCents, &r.CreatedAt)
}

// Save implements service.State.
func (s *Shop) Save(ctx context.Context, tx service.Querier) error {
	if err := s.Orders.Insert(ctx, tx, (*Record).placed, `
		INSERT INTO orders (id, status, reason, payment_step, fulfillment_step, sweep_at,
			idempotency_key, request_digest, customer_email, shipping_address, items, total_cents, created_at)
		SELECT id, status, nullif(reason, ''), payment, fulfillment, sweep,
			nullif(key, ''), digest, email, address, items, total, created
		FROM unnest($1::uuid[], $2::text[], $3::text[], $4::text[], $5::text[], $6::timestamptz[],
			$7::text[], $8::text[], $9::text[], $10::text[], $11::json[], $12::bigint[], $13::timestamptz[])
			AS new (id, status, reason, payment, fulfillment, sweep,
				key, digest, email, address, items, total, created)`,
	); err != nil {
		return err
	}
	return s.Orders.Update(ctx, tx, (*Record).progress, `
		UPDATE orders SET status = new.status, reason = nullif(new.reason, ''),
			payment_step = payment, fulfillment_step = fulfillment,
			finished_at = CASE WHEN new.status IN ('shipped', 'cancelled') THEN clock_timestamp() END,
			sweep_at = CASE WHEN new.status NOT IN ('shipped', 'cancelled') THEN sweep END
		FROM unnest($1::uuid[], $2::text[], $3::text[], $4::text[], $5::text[], $6::timestamptz[])
			AS new (id, status, reason, payment, fulfillment, sweep)
		WHERE orders.id = ANY ($1) AND orders.id = new.id`)
}

// Describe implements service.Describer.
func (s *Shop) Describe(id string) string {
	if r, exists := s.Orders.Get(events.OrderID(id)); exists {
		return fmt.Sprintf("order %s; payment %s, fulfillment %s", r.Progress, r.Steps.Payment, r.Steps.Fulfillment)
	}
	return ""
}
