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

// HTTPGateway is the Gateway that speaks the sandbox's protocol.
type HTTPGateway httpapi.Client

// Charge implements Gateway.
func (g HTTPGateway) Charge(ctx context.Context, key string, charge Charge) (Answer, error) {
	request := httpapi.Request{Path: "/charges", IdempotencyKey: key, Body: charge}
	return g.Post(ctx, request, Confirmed, Declined, Refunded, Voided)
}

// Reverse implements Gateway.
func (g HTTPGateway) Reverse(ctx context.Context, key string, order events.OrderID) (Answer, error) {
	request := httpapi.Request{Path: "/reversals", IdempotencyKey: key, Body: events.About{OrderID: order}}
	return g.Post(ctx, request, Refunded, Voided)
}

// Post makes one call, and marks its error with whose fault it is.
func (g HTTPGateway) Post(ctx context.Context, request httpapi.Request, expected ...Status) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, gatewayTimeout)
	defer cancel()
	request.Method = http.MethodPost
	answer, err := httpapi.Call[Answer](ctx, httpapi.Client(g), request)
	switch refusal, refused := errors.AsType[*httpapi.Problem](err); {
	case refused:
		err = blame(refusal)
	case err == nil && answer.Status == RefundPending:
		err = failure.AsLater(errors.New("the refund is pending"), 0)
	case err == nil && !slices.Contains(expected, answer.Status):
		err = fmt.Errorf("unexpected status %q", answer.Status)
	}
	if err != nil {
		return answer, fmt.Errorf("gateway %s: %w", request.Path, err)
	}
	return answer, nil
}

func blame(refusal *httpapi.Problem) error {
	switch refusal.Status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusLocked, http.StatusTooEarly,
		http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return failure.AsLater(refusal, refusal.RetryAfter)
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired, http.StatusMisdirectedRequest,
		http.StatusBadGateway, http.StatusGatewayTimeout, http.StatusNetworkAuthenticationRequired:
		return failure.AsOutage(refusal) // about our credentials, or from a proxy
	}
	if refusal.RetryAfter > 0 {
		return failure.AsLater(refusal, refusal.RetryAfter)
	}
	return refusal
}
