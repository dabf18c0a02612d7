package billing

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/httpapi"
)

const gatewayTimeout = 10 * time.Second

// aboutTheGateway lists the refusals that no order is to blame for: of our token, of our rate, or by a proxy.
var aboutTheGateway = []int{
	http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests,
	http.StatusBadGateway, http.StatusGatewayTimeout,
}

// Gateway is a card processor. A call repeated with the same key must not move money again. An
// error means that the outcome is unknown; a decline is an Answer.
type Gateway interface {
	// Charge answers Confirmed, Declined, or Voided if the order was reversed first.
	Charge(ctx context.Context, key string, charge Charge) (Answer, error)
	// Reverse, in one atomic act, refunds the order's charge (Refunded) or bars one not yet made (Voided).
	Reverse(ctx context.Context, key string, order events.OrderID) (Answer, error)
}

// Charge is a request for an order's money.
type Charge struct {
	OrderID      events.OrderID `json:"order_id"`
	AmountCents  int64          `json:"amount_cents"`
	PaymentToken string         `json:"payment_token"`
}

// Answer is what the gateway did, and how much money that moved.
type Answer struct {
	Status      Status `json:"status"`
	AmountCents int64  `json:"amount_cents"`
}

// HTTPGateway is the Gateway that speaks the sandbox's protocol.
type HTTPGateway httpapi.Client

// Charge implements Gateway.
func (g HTTPGateway) Charge(ctx context.Context, key string, charge Charge) (Answer, error) {
	request := httpapi.Request{Path: "/charges", IdempotencyKey: key, Body: charge}
	return g.post(ctx, request, Confirmed, Declined, Voided)
}

// Reverse implements Gateway.
func (g HTTPGateway) Reverse(ctx context.Context, key string, order events.OrderID) (Answer, error) {
	request := httpapi.Request{Path: "/reversals", IdempotencyKey: key, Body: events.About{OrderID: order}}
	return g.post(ctx, request, Refunded, Voided)
}

func (g HTTPGateway) post(ctx context.Context, request httpapi.Request, expected ...Status) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, gatewayTimeout)
	defer cancel()
	request.Method = http.MethodPost
	answer, err := httpapi.Call[Answer](ctx, httpapi.Client(g), request)
	if err == nil && !slices.Contains(expected, answer.Status) {
		err = fmt.Errorf("unexpected status %q", answer.Status)
	}
	if problem, ok := errors.AsType[*httpapi.Problem](err); ok && slices.Contains(aboutTheGateway, problem.Status) {
		err = failure.AsOutage(err)
	}
	if err != nil {
		return answer, fmt.Errorf("gateway %s: %w", request.Path, err)
	}
	return answer, nil
}
