// Package shop reaches a running stack of the order system, for the commands and pages that only the shop has. The
// packages below it are those, and the shop's two Systems. No other tool imports any of them.
package shop

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/shop/gateway"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack"
	"orderflow/kit"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

// Options describe a stack of the shop. The zero value is a throw-away choreography of the short saga.
type Options struct {
	stack.Options
	Saga *saga.Saga
	saga.Flags
}

// Stack returns them as package stack takes them.
func (o Options) Stack() stack.Options {
	o.System, o.Options.Flags = cmp.Or(o.Saga, saga.Short).System(nil), o.WithDefaults()
	return o.Options
}

// Shop is one style of one saga, running.
type Shop struct {
	*client.System
	Saga *saga.Saga
}

// Of refuses a system that takes no orders.
func Of(system *client.System) (Shop, error) {
	if err := system.NeedSpec(); err != nil {
		return Shop{}, err
	}
	return Own(system), nil
}

// Own is Of for a system that is known to be the shop's.
func Own(system *client.System) Shop { return Shop{system, saga.Named(system.Spec.Name)} }

// Locate finds which of the systems holds an order.
func Locate(ctx context.Context, systems []*client.System, typed string) (s Shop, order orders.Order, err error) {
	id, err := httpapi.UUID[events.OrderID]("the order", typed)
	if err != nil {
		return s, order, err
	}
	for _, system := range systems {
		if s, err = Of(system); err != nil {
			break
		}
		if order, err = s.Order(ctx, id); !httpapi.HasStatus(err, http.StatusNotFound) {
			break
		}
	}
	return s, order, err
}

// Order reads an order.
func (s Shop) Order(ctx context.Context, id events.OrderID) (orders.Order, error) {
	order, err := orders.Find(ctx, s.DB(saga.Front), id)
	if client.Unreachable(err) {
		err = fmt.Errorf("the database of %s: %w", saga.Front, err)
	}
	return order, err
}

// Await returns an order once its status is final. It outlasts outages.
func (s Shop) Await(ctx context.Context, id events.OrderID) (order orders.Order, err error) {
	if err := s.AwaitFinished(ctx, string(id)); err != nil {
		return order, err
	}
	err = client.Persist(ctx, func() (err error) {
		order, err = s.Order(ctx, id)
		return err
	})
	return order, err
}

// Place places an order. key is its Idempotency-Key, which makes trying another replica safe.
func (s Shop) Place(ctx context.Context, request orders.Request, key string) (orders.Order, error) {
	return client.Call[orders.Order](ctx, s.System, saga.Front, saga.PostOrder(request, key))
}

// Cancel asks for an order to be cancelled.
func (s Shop) Cancel(ctx context.Context, id events.OrderID) (orders.Order, error) {
	return client.Call[orders.Order](ctx, s.System, saga.Front, saga.PostCancel(string(id)))
}

func post(path string) httpapi.Request { return httpapi.Request{Method: http.MethodPost, Path: path} }

// Supply adds a product to the catalogue and sets its stock.
func (s Shop) Supply(ctx context.Context, sku string, priceCents, available int64) error {
	return s.Saga.Stock.Supply(ctx, s.Call, sku, priceCents, available)
}

// Nudge gives an order the answer from outside that it awaits.
func (s Shop) Nudge(ctx context.Context, id events.OrderID) error {
	nudge := s.Saga.Nudge
	if nudge == nil {
		return httpapi.Refuse(http.StatusNotFound, "in this saga an order waits for nothing from outside")
	}
	_, err := s.Call(ctx, nudge.Part, post(fmt.Sprintf(nudge.Path, id)))
	return err
}

// RepairRefunds ends the failures that tok_refund_fails began.
func (s Shop) RepairRefunds(ctx context.Context) error {
	_, err := s.Call(ctx, saga.Gateway, post("/refunds/repair"))
	return err
}

// ScanFacts calls visit with the Facts of each of the ids that any service knows, or of every id if there are none.
func (s Shop) ScanFacts(ctx context.Context, ids []string, visit func(saga.Facts) error) error {
	return s.Scan(ctx, ids, func(id string, rows kit.States) error { return visit(s.Saga.Facts(s.World(rows), id)) })
}

// Begin places a story's order.
func (s Shop) Begin(ctx context.Context, story saga.Story) (string, error) {
	begun, err := s.Customer().Play(ctx, story.Scenario())
	if err != nil {
		return "", err
	}
	return begun[0].ID, nil
}

// Play places a story's order, and returns its trace once nothing of it is left to do.
func (s Shop) Play(ctx context.Context, story saga.Story) (*trace.Trace, error) {
	id, err := s.Begin(ctx, story)
	if err == nil {
		err = s.AwaitFinished(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	return trace.Await(ctx, s.System, id, (*trace.Trace).Settled)
}

// Placing turns a choice of orders into one of scenarios, for load.Plan.
func Placing(request func(i int) orders.Request) func(int) *kit.Scenario {
	return func(i int) *kit.Scenario { return saga.Placing(request(i)) }
}

// OrderIn returns the order of a trace, or nil if orders has none or did not answer.
func OrderIn(t *trace.Trace) *orders.Order {
	order, _ := t.Record.(*orders.Order)
	return order
}

// Money is what the gateway's ledger has for the order of a trace.
func Money(t *trace.Trace) string {
	for _, held := range t.State {
		if held.Part == saga.Gateway && held.Holds != trace.NoRow {
			return held.Holds
		}
	}
	return gateway.Account{}.String()
}
