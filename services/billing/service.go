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

// Service declares billing. Each handler asks whether the gateway must be called, calls it with no
// transaction open, and then applies its rule, in rules.go, to the answer. With no call, that is a zero Answer.
//
// Each call has an idempotency key, so one that is repeated after a crash moves no more money.
func Service(gateway Gateway) service.Service {
	charge := func(ctx context.Context, e events.OrderCreated) (Answer, error) {
		return gateway.Charge(ctx, "charge:"+e.Subject(), Charge{e.OrderID, e.TotalCents, e.PaymentToken})
	}
	reverse := func(ctx context.Context, e events.FulfillmentRejected) (Answer, error) {
		return gateway.Reverse(ctx, "reverse:"+e.Subject(), e.OrderID)
	}
	return service.Service{
		Name:       "billing",
		Purpose:    "charges and refunds",
		Calls:      []string{"gateway"},
		Migrations: migrations,
		Handlers: []service.Handler{
			service.Calling("charge", (*Books).needsCharge, charge, (*Books).charged,
				events.PaymentConfirmed{}, events.PaymentDeclined{}),
			service.Calling("reverse", (*Books).needsReversal, reverse, (*Books).reversed,
				events.PaymentRefunded{}, events.PaymentVoided{}, events.PaymentDeclined{}),
		},
		Routes: Routes,
	}
}
