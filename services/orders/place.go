package orders

import (
	"context"
	"database/sql"
	"net/http"
	"time"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

// placement is the result of placing an order. A refusal is no error: an error would roll back
// the other orders in the same transaction.
type placement struct {
	order   Order
	refusal error
}

// place prices and stores an order and emits order.created, or finds the order that key placed before.
func (s shop) place(
	ctx context.Context, tx *service.Tx, request Request, created events.OrderCreated, key string,
) (placement, error) {
	prices, err := pricesOf(ctx, tx, created.Order)
	if err != nil {
		return placement{}, err
	}
	order := Order{
		ID:              created.OrderID,
		Progress:        Progress{Status: Pending, Steps: Steps{events.StepPending, events.StepPending}},
		CustomerEmail:   created.CustomerEmail,
		ShippingAddress: created.ShippingAddress,
		CreatedAt:       time.Now().UTC().Truncate(time.Microsecond),
	}
	for i, item := range created.Items {
		if prices[i] == nil {
			return placement{refusal: request.unknown(item.SKU)}, nil
		}
		order.Items = append(order.Items, Line{item, *prices[i]})
		order.TotalCents += item.Quantity * *prices[i]
	}
	requested := digest(created)
	created.TotalCents, created.Deadline = order.TotalCents, order.CreatedAt.Add(s.deadline)

	stored, err := postgres.Merged(tx, `
		INSERT INTO orders (id, idempotency_key, request_digest, customer_email, shipping_address,
			items, total_cents, created_at, sweep_at)
		SELECT * FROM unnest($1::uuid[], $2::text[], $3::text[], $4::text[], $5::text[],
			$6::json[], $7::bigint[], $8::timestamptz[], $9::timestamptz[])
		ON CONFLICT DO NOTHING RETURNING id`,
		order.ID, sql.NullString{String: key, Valid: key != ""}, requested, order.CustomerEmail, order.ShippingAddress,
		postgres.AsJSON(&order.Items), order.TotalCents, order.CreatedAt, created.Deadline).Run(ctx)
	if err != nil {
		return placement{}, err
	}
	if !stored {
		return placedBefore(ctx, tx, order.ID, key, requested)
	}
	tx.Emit(created)
	return placement{order: order}, nil
}

// placedBefore finds the order by its key or, after a commit whose reply was lost, by its id.
func placedBefore(ctx context.Context, tx *service.Tx, id events.OrderID, key, requested string) (placement, error) {
	var p placement
	var same bool
	err := tx.QueryRowContext(ctx, `
		SELECT `+orderColumns+`, request_digest = $3 FROM orders WHERE id = $1 OR idempotency_key = $2`,
		id, key, requested).Scan(append(p.order.fields(), &same)...)
	if !same {
		const reused = "this Idempotency-Key was used for a different order"
		p.refusal = httpapi.Refuse(http.StatusUnprocessableEntity, reused).At(idempotencyKey)
	}
	return p, err
}
