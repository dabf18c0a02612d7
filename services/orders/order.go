package orders

import (
	"context"
	"net/http"
	"time"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/service"
)

// Order is an order as the API shows it.
type Order struct {
	ID events.OrderID `json:"id" db:"id"`
	Progress
	TotalCents      int64      `json:"total_cents"      db:"total_cents"`
	Items           []Line     `json:"items"            db:"items"`
	CustomerEmail   string     `json:"customer_email"   db:"customer_email"`
	ShippingAddress string     `json:"shipping_address" db:"shipping_address"`
	CreatedAt       time.Time  `json:"created_at"       db:"created_at"`
	FinishedAt      *time.Time `json:"finished_at"      db:"finished_at"`
}

// Line is an item at the price for which it was sold.
type Line struct {
	events.Item
	UnitPriceCents int64 `json:"unit_price_cents"`
}

// Find reads one order.
func Find(ctx context.Context, db service.Querier, id events.OrderID) (Order, error) {
	shop, err := service.Store{Querier: db}.Read[Shop](ctx, string(id))
	if err != nil {
		return Order{}, err
	}
	if record, exists := shop.Orders.Get(id); exists {
		return record.Order, nil
	}
	return Order{}, noSuchOrder(id)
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
