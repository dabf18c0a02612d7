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

// Service declares billing. Each handler first calls the gateway, with no transaction open, unless the payment is
// already decided. Its rule, in rules.go, then gets the answer. With no call, that is a zero Answer.
//
// Each call has an idempotency key, so one that is repeated after a crash moves no more money.
func Service(gateway Gateway) service.Service {
	charge := func(ctx context.Context, b *Books, e events.OrderCreated) (Answer, error) {
		if _, decided := b.Payments.Get(e.OrderID); decided {
			return Answer{}, nil
		}
		return gateway.Charge(ctx, "charge:"+e.Subject(), Charge{e.OrderID, e.TotalCents, e.PaymentToken})
	}
	reverse := func(ctx context.Context, b *Books, e events.FulfillmentRejected) (Answer, error) {
		if !b.needsReversal(e) {
			return Answer{}, nil
		}
		return gateway.Reverse(ctx, "reverse:"+e.Subject(), e.OrderID)
	}
	return service.Service{
		Name:       "billing",
		Purpose:    "charges and refunds",
		Calls:      []string{"gateway"},
		Migrations: migrations,
		Handlers: []service.Handler{
			service.Call(charge).Rule("charge", (*Books).charged, events.PaymentConfirmed{}, events.PaymentDeclined{}),
			service.Call(reverse).Rule("reverse", (*Books).reversed,
				events.PaymentRefunded{}, events.PaymentVoided{}, events.PaymentDeclined{}),
		},
		Routes: Routes,
	}
}
