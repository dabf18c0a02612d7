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

// The requests. Their rules are in rules.go.
var (
	Place = service.When("POST /orders", events.OrderCreated{}).Rule((*Shop).place).
		Locks[Price](pricesNeeded).Locks[Record](keyNeeded)
	Cancel = service.When("POST /orders/{id}/cancel", events.CancelRequested{}).Rule((*Shop).cancel)
	Expire = service.When("the deadline", events.CancelRequested{}).Rule((*Shop).expire)
)

// Service declares orders. An order that is unfinished after deadline is cancelled.
func Service(deadline time.Duration) service.Service {
	return monitored(service.Service{
		Name:       "orders",
		Purpose:    "takes orders, keeps their status",
		Migrations: migrations,
		Triggers:   []service.Trigger{Place.Trigger, Cancel.Trigger, Expire.Trigger},
		Handlers: []service.Handler{
			service.Rule("note-paid", Follow(Progress.paid)),
			service.Rule("note-declined", Follow(Progress.declined), events.OrderCancelled{}),
			service.Rule("note-shipped", Follow(Progress.shipped)),
			service.Rule("note-rejected", Follow(Progress.rejected)),
			service.Rule("note-refunded", Follow(Progress.refunded), events.OrderCancelled{}),
			service.Rule("note-voided", Follow(Progress.voided), events.OrderCancelled{}),
		},
		Routes: routes(deadline),
		Jobs:   []service.Job{{Name: "sweep overdue orders", Every: time.Second, Run: sweep(deadline)}},
	})
}
