package fulfillment

import (
	"context"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

func (d *Decision) columns() []any {
	return []any{&d.ShipmentID, postgres.AsJSON(&d.Contents), &d.Reason}
}

// Lock implements service.State.
func (w *Warehouse) Lock(ctx context.Context, tx service.Querier, inputs []service.Input) error {
	if err := w.Decisions.Lock(ctx, tx, service.Subjects[events.OrderID](inputs), (*Decision).columns, `
		SELECT order_id, coalesce(shipment_id::text, ''), contents, coalesce(reason, '')
		FROM decisions WHERE order_id = ANY ($1) ORDER BY order_id FOR UPDATE`); err != nil {
		return err
	}
	var items []events.Item
	for _, input := range inputs {
		if paid, ships := input.(events.PaymentConfirmed); ships {
			items = append(items, paid.Items...)
		}
	}
	return LockShelves(ctx, tx, &w.Shelves, items)
}

// Save implements service.State.
func (w *Warehouse) Save(ctx context.Context, tx service.Querier) error {
	if err := w.Decisions.Insert(ctx, tx, (*Decision).columns, `
		INSERT INTO decisions (order_id, shipment_id, contents, reason)
		SELECT id, nullif(shipment, '')::uuid, nullif(contents, 'null')::json, nullif(reason, '')
		FROM unnest($1::uuid[], $2::text[], $3::text[], $4::text[]) AS new (id, shipment, contents, reason)`,
	); err != nil {
		return err
	}
	return SaveShelves(ctx, tx, &w.Shelves)
}

// LockShelves locks the stock of these items.
func LockShelves(
	ctx context.Context, tx service.Querier, shelves *service.Rows[string, int64], of []events.Item,
) error {
	return shelves.Lock(ctx, tx, events.SKUs(of), postgres.Column[int64],
		`SELECT sku, available FROM stock WHERE sku = ANY ($1) ORDER BY sku FOR UPDATE`)
}

// SaveShelves writes the stock that has changed.
func SaveShelves(ctx context.Context, tx service.Querier, shelves *service.Rows[string, int64]) error {
	return shelves.Update(ctx, tx, postgres.Column[int64], `
		UPDATE stock SET available = new.available FROM unnest($1::text[], $2::bigint[]) AS new (sku, available)
		WHERE stock.sku = ANY ($1) AND stock.sku = new.sku`)
}

// Describe implements service.Describer.
func (w *Warehouse) Describe(id string) string {
	if decision, decided := w.Decisions.Get(events.OrderID(id)); decided {
		return decision.String()
	}
	return ""
}
