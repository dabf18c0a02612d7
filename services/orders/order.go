package orders

import (
	"context"
	"database/sql"
	"errors"
	"net/http"
	"time"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

// Order is an order as the API shows it.
type Order struct {
	ID events.OrderID `json:"id"`
	Progress
	TotalCents      int64      `json:"total_cents"`
	Items           []Line     `json:"items"`
	CustomerEmail   string     `json:"customer_email"`
	ShippingAddress string     `json:"shipping_address"`
	CreatedAt       time.Time  `json:"created_at"`
	FinishedAt      *time.Time `json:"finished_at"`
}

// Line is an item at the price for which it was sold.
type Line struct {
	events.Item
	UnitPriceCents int64 `json:"unit_price_cents"`
}

const orderColumns = `id, status, coalesce(reason, ''), payment_step, fulfillment_step, total_cents, items,
	customer_email, shipping_address, created_at, finished_at`

func (o *Order) fields() []any {
	return []any{
		&o.ID, &o.Status, &o.Reason, &o.Steps.Payment, &o.Steps.Fulfillment, &o.TotalCents,
		postgres.AsJSON(&o.Items), &o.CustomerEmail, &o.ShippingAddress, &o.CreatedAt, &o.FinishedAt,
	}
}

// Find reads one order.
func Find(ctx context.Context, db service.Querier, id events.OrderID) (order Order, _ error) {
	err := db.QueryRowContext(ctx, `SELECT `+orderColumns+` FROM orders WHERE id = $1`, id).Scan(order.fields()...)
	if errors.Is(err, sql.ErrNoRows) {
		err = noSuchOrder(id)
	}
	return order, err
}

func noSuchOrder(id events.OrderID) error {
	return httpapi.Refuse(http.StatusNotFound, "there is no order %s", id).At("id")
}

// Goods is the order's items without their prices.
func (o Order) Goods() []events.Item {
	items := make([]events.Item, len(o.Items))
	for i, line := range o.Items {
		items[i] = line.Item
	}
	return items
}

// Contents is the order's items in a line.
func (o Order) Contents() string { return events.List(o.Goods()) }
