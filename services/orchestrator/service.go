// Package orchestrator is the coordinator of the orchestration style. It owns the sequence of
// steps, and nothing else: its commands and their replies use the same outbox, broker and inbox.
package orchestrator

import (
	"embed"

	"orderflow/shared/events"
	"orderflow/shared/service"
)

//go:embed migrations
var migrations embed.FS

// Service declares the orchestrator.
func Service() service.Service {
	return service.Service{
		Name:       "orchestrator",
		Purpose:    "says what comes next",
		Migrations: migrations,
		Handlers: []service.Handler{
			service.Rule("begin", advance[events.OrderCreated], events.ChargePayment{}),
			service.Rule("after-charge", advance[events.PaymentConfirmed], events.CreateShipment{}),
			service.Rule("after-decline", advance[events.PaymentDeclined]),
			service.Rule("after-shipment", advance[events.OrderShipped]),
			service.Rule("compensate", advance[events.CancelRequested], events.CancelShipment{}),
			service.Rule("after-rejection", advance[events.FulfillmentRejected], events.ReversePayment{}),
			service.Rule("after-refund", advance[events.PaymentRefunded]),
			service.Rule("after-void", advance[events.PaymentVoided]),
		},
	}
}
