package peers

import (
	"context"
	"database/sql"

	"github.com/lib/pq"

	"orderflow/internal/shop/standin"
	"orderflow/services/billing"
	"orderflow/services/fulfillment"
	"orderflow/services/notifications"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
	"orderflow/shared/table"
	"orderflow/shared/work"
)

// inOneStatement is the fastest way that we know for a peer that takes one message at a time. It runs our
// rule on the rows that an order which ships will have, and writes the result with one statement, whose
// WHERE or ON CONFLICT checks that guess. If the guess was wrong nothing is written, and done is false.
func inOneStatement(ctx context.Context, db service.Querier, w *work.Work) (done bool, _ error) {
	id := events.OrderID(w.Input.Subject())
	state := w.Rule.Tables.New()
	write := func(statement string, args ...any) (bool, error) {
		n, err := postgres.Changed(db.ExecContext(ctx, statement, append([]any{id}, args...)...))
		return n > 0, err
	}
	if err := guess(ctx, db, state, w.Input); err != nil {
		return false, err
	}
	if w.Apply(ctx, nil, state) != nil || len(w.Outcome.Words) == 0 || !w.Outcome.Changed() {
		return false, nil // the real rows will tell
	}
	switch state := state.Value.(type) {
	case *orders.Shop:
		r, _ := state.Orders.Get(id)
		switch w.Input.(type) {
		case orders.Placement:
			return write(`
				INSERT INTO orders (id, idempotency_key, request_digest, customer_email, shipping_address, items,
					total_cents, created_at, sweep_at)
				VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING`,
				sql.NullString{String: string(r.Key), Valid: r.Key != ""}, r.Digest, r.CustomerEmail, r.ShippingAddress,
				postgres.AsJSON(&r.Items), r.TotalCents, r.CreatedAt, r.SweepAt)
		case events.PaymentConfirmed:
			return write(`UPDATE orders SET status = $2, payment_step = $3 WHERE id = $1 AND status || '' = 'pending'`,
				r.Status, r.Steps.Payment)
		case events.OrderShipped:
			return write(`
				UPDATE orders SET status = $2, reason = NULL, payment_step = $3, fulfillment_step = $4,
					finished_at = clock_timestamp(), sweep_at = NULL
				WHERE id = $1 AND finished_at IS NULL`, r.Status, r.Steps.Payment, r.Steps.Fulfillment)
		}
	case *billing.Books:
		p, _ := state.Payments.Get(id)
		return write(`
			INSERT INTO payments (order_id, status, amount_cents, confirmed) VALUES ($1, $2, $3, $4)
			ON CONFLICT DO NOTHING`, p.Status, p.AmountCents, p.WasConfirmed)
	case *fulfillment.Warehouse:
		d, _ := state.Decisions.Get(id)
		var quantities pq.Int64Array
		for _, item := range d.Contents.Items {
			quantities = append(quantities, item.Quantity)
		}
		return write(`
			WITH enough AS (
				SELECT sku, quantity FROM stock
				JOIN unnest($4::text[], $5::bigint[]) AS wanted (sku, quantity) USING (sku)
				WHERE sku = ANY ($4) AND available >= quantity ORDER BY sku FOR UPDATE OF stock),
			decided AS (
				INSERT INTO decisions (order_id, shipment_id, contents)
				SELECT $1, $2, $3 WHERE (SELECT count(*) FROM enough) = cardinality($4)
				ON CONFLICT DO NOTHING RETURNING 1)
			UPDATE stock SET available = available - quantity FROM enough, decided
			WHERE stock.sku = ANY ($4) AND stock.sku = enough.sku`,
			d.ShipmentID, postgres.AsJSON(d.Contents), pq.StringArray(events.SKUs(d.Contents.Items)), quantities)
	case *notifications.Mailbox:
		for _, e := range state.Emails.All() {
			return write(`
				INSERT INTO emails (order_id, kind, recipient, subject, body) VALUES ($1, $2, $3, $4, $5)
				ON CONFLICT DO NOTHING`, e.Kind, e.To, e.Subject, e.Body)
		}
	}
	return false, nil
}

// guess fills a state with the rows that the input will most likely meet. Only prices are read.
func guess(ctx context.Context, db service.Querier, state *table.State, input service.Input) error {
	switch state := state.Value.(type) {
	case *orders.Shop:
		if p, places := input.(orders.Placement); places {
			return readPrices(ctx, db, state, p.Items)
		}
		record := orders.Record{ID: events.OrderID(input.Subject())}
		record.Status, record.Steps.Payment = orders.Pending, events.StepPending
		state.Orders.Put(record.ID, record)
	case *fulfillment.Warehouse:
		if paid, ships := input.(events.PaymentConfirmed); ships {
			fulfillment.Restock(&state.Shelves, paid.Items, 1)
		}
	}
	return nil
}

// readPrices also reads the database's clock, in the same query.
func readPrices(ctx context.Context, db service.Querier, shop *orders.Shop, items []events.Item) error {
	fields := func(p *orders.Product) []any { return []any{&p.SKU, &p.PriceCents, &shop.Now} }
	products, err := postgres.All(ctx, db, fields,
		`SELECT sku, price_cents, now() FROM products WHERE sku = ANY ($1)`, pq.StringArray(events.SKUs(items)))
	for _, product := range products {
		shop.Prices.Put(product.SKU, orders.Price(product.PriceCents))
	}
	return err
}

// inTransaction is inOneStatement, or else our generated SQL, for a peer that has a transaction open.
func inTransaction(ctx context.Context, tx service.Querier, w *work.Work) error {
	if done, err := inOneStatement(ctx, tx, w); err != nil || done {
		return err
	}
	return standin.Tables.Run(ctx, tx, w)
}
