package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"time"

	"orderflow/internal/saga"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/reconnect"
)

// NeedSaga refuses a system that takes no orders.
func (s *System) NeedSaga() error {
	if s.Saga == nil {
		return httpapi.Refuse(http.StatusConflict, "this needs the order system, and stack.json lists only %v. "+
			"status, trace, dlq and republish work on any system", s.Services())
	}
	return nil
}

// Order reads an order.
func (s *System) Order(ctx context.Context, id events.OrderID) (orders.Order, error) {
	if err := s.NeedSaga(); err != nil {
		return orders.Order{}, err
	}
	order, err := orders.Find(ctx, s.DB(saga.Front), id)
	if Unreachable(err) {
		err = fmt.Errorf("the database of %s: %w", saga.Front, err)
	}
	return order, err
}

// Await returns an order once its status is final. It outlasts outages.
func (s *System) Await(ctx context.Context, id events.OrderID) (orders.Order, error) {
	for pause := 5 * time.Millisecond; ; pause = min(pause*3/2, 100*time.Millisecond) {
		order, err := s.Order(ctx, id)
		if order.Status.Final() || (err != nil && !Unreachable(err)) {
			return order, err
		}
		if !reconnect.Pause(ctx, pause) {
			return order, fmt.Errorf("order %s is still unfinished: %w", id, ctx.Err())
		}
	}
}

// Begin places a story's order. key is its Idempotency-Key; an empty one stands for a new one.
func (s *System) Begin(ctx context.Context, story saga.Story, key string) (events.OrderID, error) {
	order, err := s.Place(ctx, story.Request, cmp.Or(key, rand.Text()))
	if err == nil && story.Cancel {
		err = s.TryToCancel(ctx, order.ID)
	}
	return order.ID, err
}

// Locate finds which of the systems holds an order.
func Locate(ctx context.Context, systems []*System, idText string) (system *System, order orders.Order, err error) {
	id, err := httpapi.UUID[events.OrderID]("the order", idText)
	if err != nil {
		return nil, order, err
	}
	for _, system = range systems {
		if order, err = system.Order(ctx, id); !httpapi.HasStatus(err, http.StatusNotFound) {
			break
		}
	}
	return system, order, err
}

// Scan calls visit with the Facts of each of the ids that any service knows, or of every id if there are none.
func (s *System) Scan(ctx context.Context, ids []string, visit func(saga.Facts) error) error {
	return s.Saga.Scan(ctx, s.Style, s.DB, ids, visit)
}

// FactsOf is Scan for one order.
func (s *System) FactsOf(ctx context.Context, id events.OrderID) (found saga.Facts, _ error) {
	err := s.Scan(ctx, []string{string(id)}, func(f saga.Facts) error { found = f; return nil })
	return found, err
}
