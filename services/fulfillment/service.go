// Package fulfillment keeps the stock, and decides once for each order whether it ships.
package fulfillment

import (
	"embed"

	"orderflow/shared/events"
	"orderflow/shared/service"
)

//go:embed migrations
var migrations embed.FS

// Service declares fulfillment.
func Service() service.Service {
	return service.Service{
		Name:       "fulfillment",
		Purpose:    "ships, or rejects",
		Migrations: migrations,
		Handlers: []service.Handler{
			service.Rule("ship", (*Warehouse).ship, events.OrderShipped{}, events.FulfillmentRejected{}).
				Locks[Shelf](shelvesNeeded),
			service.Rule("withhold", (*Warehouse).withhold, events.OrderShipped{}, events.FulfillmentRejected{}),
		},
		Routes: routes,
	}
}
