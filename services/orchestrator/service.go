// Package orchestrator is the coordinator of the orchestration style. It owns the sequence of
// steps, and nothing else: its commands and their replies use the same outbox, broker and inbox.
package orchestrator

import (
	"context"
	"embed"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

//go:embed migrations
var migrations embed.FS

// Service declares the orchestrator.
func Service() service.Service {
	return service.Service{
		Name:       "orchestrator",
		Migrations: migrations,
		Handlers: []service.Handler{
			service.On("begin", advance[events.OrderCreated], events.ChargePayment{}),
			service.On("after-charge", advance[events.PaymentConfirmed], events.CreateShipment{}),
			service.On("after-decline", advance[events.PaymentDeclined]),
			service.On("after-shipment", advance[events.OrderShipped]),
			service.On("compensate", advance[events.CancelRequested], events.CancelShipment{}),
			service.On("after-rejection", advance[events.FulfillmentRejected], events.ReversePayment{}),
			service.On("after-refund", advance[events.PaymentRefunded]),
			service.On("after-void", advance[events.PaymentVoided]),
		},
	}
}

// advance applies an event to its saga, under the row's lock, so any replica can take any event.
func advance[E events.Event](ctx context.Context, tx *service.Tx, event E) error {
	var saga Saga
	if _, err := postgres.Merged(tx, `
		INSERT INTO sagas (order_id) SELECT unnest($1::uuid[]) ON CONFLICT (order_id) DO UPDATE SET updated_at = now()
		RETURNING order_id, begun, payment_step, fulfillment_step`, event.Subject()).
		Run(ctx, &saga.Begun, &saga.Payment, &saga.Fulfillment); err != nil {
		return err
	}
	saga, command := saga.Next(event)
	if command != nil {
		tx.Emit(command)
	}
	_, err := postgres.Merged(tx, `
		UPDATE sagas SET begun = true, payment_step = payment, fulfillment_step = fulfillment
		FROM unnest($1::uuid[], $2::text[], $3::text[]) AS new (id, payment, fulfillment)
		WHERE order_id = ANY ($1) AND order_id = id`,
		event.Subject(), saga.Payment, saga.Fulfillment).Run(ctx)
	return err
}
