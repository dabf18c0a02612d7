package fulfillment

import (
	"context"

	"github.com/google/uuid"
	"github.com/lib/pq"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

// What each step does, by the order's decision:
//
//	          ship                                  withhold
//	(no row)  shipped, or rejected: out_of_stock    rejected, for the given reason
//	shipped   nothing                               restates the shipment
//	rejected  nothing                               restates the first reason
//
// Both begin by inserting the order's row. Its key is the lock that settles a race between them.

// ship takes all of an order's items from the stock, or none.
func ship(ctx context.Context, tx *service.Tx, order events.Order) error {
	shipmentID := uuid.Must(uuid.NewV7()).String()
	undecided, err := postgres.Merged(tx, `
		INSERT INTO decisions (order_id, shipment_id, contents)
		SELECT * FROM unnest($1::uuid[], $2::uuid[], $3::json[]) ON CONFLICT DO NOTHING RETURNING order_id`,
		order.OrderID, shipmentID, postgres.AsJSON(&order)).Run(ctx)
	if err != nil || !undecided {
		return err
	}
	taken, err := takeStock(ctx, tx, order.Items)
	if err != nil {
		return err
	}
	if taken {
		tx.Emit(events.OrderShipped{Order: order, ShipmentID: shipmentID})
		return nil
	}
	tx.Emit(events.FulfillmentRejected{Cancellation: events.Cancel(order.OrderID, events.ReasonOutOfStock)})
	_, err = tx.ExecContext(ctx, `
		UPDATE decisions SET shipment_id = NULL, contents = NULL, reason = $2 WHERE order_id = $1`,
		order.OrderID, events.ReasonOutOfStock)
	return err
}

// takeStock locks shelves in SKU order, so that two orders for the same items cannot deadlock.
func takeStock(ctx context.Context, tx *service.Tx, items []events.Item) (bool, error) {
	skus, quantities := make(pq.StringArray, len(items)), make(pq.Int64Array, len(items))
	for i, item := range items {
		skus[i], quantities[i] = item.SKU, item.Quantity
	}
	changed, err := postgres.Changed(tx.ExecContext(ctx, `
		WITH enough AS (
			SELECT sku, quantity FROM stock JOIN unnest($1::text[], $2::bigint[]) AS wanted (sku, quantity) USING (sku)
			WHERE sku = ANY ($1) AND available >= quantity ORDER BY sku FOR UPDATE OF stock)
		UPDATE stock SET available = available - quantity FROM enough
		WHERE stock.sku = ANY ($1) AND stock.sku = enough.sku AND (SELECT count(*) FROM enough) = cardinality($1)`,
		skus, quantities))
	return changed > 0, err
}

// withhold makes sure that an order never ships, unless it already has, and says which.
func withhold(ctx context.Context, tx *service.Tx, c events.Cancellation) error {
	var shipped events.OrderShipped
	err := tx.QueryRowContext(ctx, `
		INSERT INTO decisions (order_id, reason) VALUES ($1, $2)
		ON CONFLICT (order_id) DO UPDATE SET reason = decisions.reason -- changes nothing, but returns the row
		RETURNING coalesce(reason, ''), coalesce(shipment_id::text, ''), contents`, c.OrderID, c.Reason).
		Scan(&c.Reason, &shipped.ShipmentID, postgres.AsJSON(&shipped.Order))
	if err != nil {
		return err
	}
	if shipped.ShipmentID != "" {
		tx.Emit(shipped)
	} else {
		tx.Emit(events.FulfillmentRejected{Cancellation: c})
	}
	return nil
}
