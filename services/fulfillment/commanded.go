package fulfillment

import (
	"context"

	"orderflow/shared/events"
	"orderflow/shared/service"
)

// Commanded declares fulfillment under a coordinator: the same steps, begun by commands.
func Commanded() service.Service {
	fulfillment := Service()
	fulfillment.Handlers = []service.Handler{
		service.On("ship", func(ctx context.Context, tx *service.Tx, c events.CreateShipment) error {
			return ship(ctx, tx, c.Order)
		}, decisions...),
		service.On("withhold", func(ctx context.Context, tx *service.Tx, c events.CancelShipment) error {
			return withhold(ctx, tx, c.Cancellation)
		}, decisions...),
	}
	return fulfillment
}
