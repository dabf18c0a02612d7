// Package orders takes orders, and follows the other services' events to keep each one's status.
package orders

import (
	"embed"
	"time"

	"orderflow/shared/events"
	"orderflow/shared/service"
)

//go:embed migrations
var migrations embed.FS

// Service declares orders. An order that is unfinished after deadline is cancelled.
func Service(deadline time.Duration) service.Service {
	shop := shop{deadline}
	return service.Service{
		Name:       "orders",
		Migrations: migrations,
		Triggers: []service.Trigger{
			service.When("POST /orders", events.OrderCreated{}),
			service.When("POST /orders/{id}/cancel", events.CancelRequested{}),
			service.When("the deadline", events.CancelRequested{}),
		},
		Handlers: []service.Handler{
			service.On("note-paid", follow(Progress.paid)),
			service.On("note-declined", follow(Progress.declined), events.OrderCancelled{}),
			service.On("note-shipped", follow(Progress.shipped)),
			service.On("note-rejected", follow(Progress.rejected)),
			service.On("note-refunded", follow(Progress.refunded), events.OrderCancelled{}),
			service.On("note-voided", follow(Progress.voided), events.OrderCancelled{}),
		},
		Routes: shop.routes,
		Jobs:   []service.Job{{Name: "sweep overdue orders", Every: time.Second, Run: shop.sweep}},
		Gauges: []service.Gauge{{
			Name: "orderflow_oldest_unfinished_order_seconds",
			Help: "Age of the oldest order with no final status.",
			Query: `SELECT coalesce(extract(epoch FROM now() - min(created_at)), 0)
				FROM orders WHERE sweep_at IS NOT NULL`,
		}},
	}
}

type shop struct{ deadline time.Duration }
