package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"orderflow/internal/gateway"
	"orderflow/internal/stack/manifest"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

const callTimeout = 10 * time.Second

// Call sends a request to a part, trying its replicas in turn until one answers.
func Call[T any](ctx context.Context, s *System, part string, request httpapi.Request) (answer T, err error) {
	if err := s.NeedSaga(); err != nil {
		return answer, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	urls, first := s.Parts[part].URLs, int(s.nextReplica.Add(1))
	for i := range urls {
		replica := httpapi.Client{URL: urls[(first+i)%len(urls)], Token: s.stack.AdminToken}
		answer, err = httpapi.Call[T](ctx, replica, request)
		if !Unreachable(err) {
			return answer, err
		}
	}
	return answer, fmt.Errorf("%s is down: %w", part, err)
}

// Place places an order. key is its Idempotency-Key, which makes trying another replica safe.
func (s *System) Place(ctx context.Context, request orders.Request, key string) (orders.Order, error) {
	return Call[orders.Order](ctx, s, "orders", httpapi.Request{
		Method: http.MethodPost, Path: "/orders", Body: request, IdempotencyKey: key,
	})
}

// Cancel asks for an order to be cancelled.
func (s *System) Cancel(ctx context.Context, id events.OrderID) (orders.Order, error) {
	return Call[orders.Order](ctx, s, "orders", httpapi.Request{
		Method: http.MethodPost, Path: "/orders/" + string(id) + "/cancel",
	})
}

// TryToCancel is Cancel for a customer who accepts that the order may have shipped first.
func (s *System) TryToCancel(ctx context.Context, id events.OrderID) error {
	if _, err := s.Cancel(ctx, id); !httpapi.HasStatus(err, http.StatusConflict) {
		return err
	}
	return nil
}

// Supply adds a product to the catalogue and sets its stock.
func (s *System) Supply(ctx context.Context, sku string, priceCents, available int64) error {
	type product struct {
		Name       string `json:"name"`
		PriceCents int64  `json:"price_cents"`
	}
	type stock struct {
		Available int64 `json:"available"`
	}
	_, productErr := Call[product](ctx, s, "orders", httpapi.Request{
		Method: http.MethodPut, Path: "/products/" + url.PathEscape(sku), Body: product{sku, priceCents},
	})
	_, stockErr := Call[stock](ctx, s, s.Saga.Stockroom, httpapi.Request{
		Method: http.MethodPut, Path: "/stock/" + url.PathEscape(sku), Body: stock{available},
	})
	return errors.Join(productErr, stockErr)
}

// Nudge gives an order the answer from outside that it awaits.
func (s *System) Nudge(ctx context.Context, id events.OrderID) error {
	nudge := s.Saga.Nudge
	if nudge == nil {
		return httpapi.Refuse(http.StatusNotFound, "in this saga an order waits for nothing from outside")
	}
	request := httpapi.Request{Method: http.MethodPost, Path: fmt.Sprintf(nudge.Path, id)}
	_, err := Call[struct{}](ctx, s, nudge.Part, request)
	return err
}

// RepairRefunds ends the failures that tok_refund_fails began.
func (s *System) RepairRefunds(ctx context.Context) error {
	_, err := Call[gateway.Repaired](ctx, s, manifest.Gateway, httpapi.Request{
		Method: http.MethodPost, Path: "/refunds/repair",
	})
	return err
}
