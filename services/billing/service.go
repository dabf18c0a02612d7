// Package billing moves an order's money at the payment gateway, and reports what the gateway answered.
package billing

import (
	"context"
	"embed"

	"orderflow/shared/events"
	"orderflow/shared/service"
)

//go:embed migrations
var migrations embed.FS

var (
	chargeOutcomes  = []events.Event{events.PaymentConfirmed{}, events.PaymentDeclined{}}
	reverseOutcomes = []events.Event{events.PaymentRefunded{}, events.PaymentVoided{}, events.PaymentDeclined{}}
)

// Service declares billing.
func Service(gateway Gateway) service.Service {
	onCreated := func(ctx context.Context, db service.Querier, e events.OrderCreated) (service.Step, error) {
		return charge(ctx, db, gateway, e.Order, e.PaymentToken)
	}
	onRejected := func(ctx context.Context, db service.Querier, e events.FulfillmentRejected) (service.Step, error) {
		return reverse(ctx, db, gateway, e.Cancellation)
	}
	return service.Service{
		Name:       "billing",
		Migrations: migrations,
		Handlers: []service.Handler{
			service.OnCalling("charge", onCreated, chargeOutcomes...),
			service.OnCalling("reverse", onRejected, reverseOutcomes...),
		},
		Routes: routes,
	}
}
