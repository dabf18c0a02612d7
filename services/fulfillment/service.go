// Package fulfillment keeps the stock, and decides once for each order whether it ships.
package fulfillment

import (
	"context"
	"embed"

	"orderflow/shared/events"
	"orderflow/shared/service"
)

//go:embed migrations
var migrations embed.FS

var decisions = []events.Event{events.OrderShipped{}, events.FulfillmentRejected{}}

// Service declares fulfillment.
func Service() service.Service {
	return service.Service{
		Name:       "fulfillment",
		Migrations: migrations,
		Handlers: []service.Handler{
			service.On("ship", func(ctx context.Context, tx *service.Tx, e events.PaymentConfirmed) error {
				return ship(ctx, tx, e.Order)
			}, decisions...),
			service.On("withhold", func(ctx context.Context, tx *service.Tx, e events.CancelRequested) error {
				return withhold(ctx, tx, e.Cancellation)
			}, decisions...),
		},
		Routes: routes,
	}
}
