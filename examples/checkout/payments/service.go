// Package payments holds an order's total on the card, and later takes it or lets it go. Its table is
// declared as that of the short saga's billing.
package payments

import (
	"context"
	"embed"

	"orderflow/examples/checkout/contract"
	"orderflow/services/billing"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/service"
)

//go:embed migrations
var migrations embed.FS

// Authorized is the status of money that is held, and not yet taken.
const Authorized billing.Status = "authorized"

// Processor is a card processor, under the contract of billing.Gateway.
type Processor interface {
	Authorize(ctx context.Context, key string, charge billing.Charge) (billing.Answer, error)
	Capture(ctx context.Context, key string, order events.OrderID) (billing.Answer, error)
	// Reverse releases the hold, or bars one that has not been made.
	Reverse(ctx context.Context, key string, order events.OrderID) (billing.Answer, error)
}

// Steps returns the three steps, on a processor.
func Steps(p Processor) (authorize, capture, void service.Handler) {
	hold := func(ctx context.Context, b *billing.Books, c contract.AuthorizePayment) (billing.Answer, error) {
		if _, decided := b.Payments.Get(c.OrderID); decided {
			return billing.Answer{}, nil
		}
		charge := billing.Charge{OrderID: c.OrderID, AmountCents: c.TotalCents, PaymentToken: c.PaymentToken}
		return p.Authorize(ctx, "authorize:"+c.Subject(), charge)
	}
	take := func(ctx context.Context, b *billing.Books, c contract.CapturePayment) (billing.Answer, error) {
		if !open(b, c.OrderID) {
			return billing.Answer{}, nil
		}
		return p.Capture(ctx, "capture:"+c.Subject(), c.OrderID)
	}
	letGo := func(ctx context.Context, b *billing.Books, c contract.VoidPayment) (billing.Answer, error) {
		if !open(b, c.OrderID) {
			return billing.Answer{}, nil
		}
		return p.Reverse(ctx, "void:"+c.Subject(), c.OrderID)
	}
	authorize = service.Call(hold).Rule("authorize", held, contract.PaymentAuthorized{}, events.PaymentDeclined{})
	capture = service.Call(take).Rule("capture", captured, events.PaymentConfirmed{})
	void = service.Call(letGo).Rule("void", voided, events.PaymentVoided{})
	return authorize, capture, void
}

// Service declares payments, with its steps as a style begins them.
func Service(handlers ...service.Handler) service.Service {
	return service.Service{
		Name: "payments", Purpose: "authorizes, captures, voids", Calls: []string{"gateway"},
		Migrations: migrations, Handlers: handlers, Routes: billing.Routes,
	}
}

// HTTPProcessor is the Processor that speaks the sandbox's protocol.
type HTTPProcessor struct{ billing.HTTPGateway }

// Authorize implements Processor.
func (p HTTPProcessor) Authorize(ctx context.Context, key string, charge billing.Charge) (billing.Answer, error) {
	return p.Post(ctx, httpapi.Request{Path: "/authorizations", IdempotencyKey: key, Body: charge},
		Authorized, billing.Declined, billing.Voided, billing.Confirmed)
}

// Capture implements Processor.
func (p HTTPProcessor) Capture(ctx context.Context, key string, order events.OrderID) (billing.Answer, error) {
	request := httpapi.Request{Path: "/captures", IdempotencyKey: key, Body: events.About{OrderID: order}}
	return p.Post(ctx, request, billing.Confirmed)
}
