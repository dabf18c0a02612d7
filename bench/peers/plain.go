package peers

import (
	"context"

	"golang.org/x/sync/errgroup"

	"orderflow/internal/shop/saga"
	"orderflow/internal/shop/standin"
	"orderflow/shared/broker"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/runner"
	"orderflow/shared/service"
	"orderflow/shared/work"
)

// onPlainHandlers runs the four services on orderflow's own runner, with every rule turned into a plain
// handler: one message, one transaction. That is what an adopter's first service gets.
func onPlainHandlers(ctx context.Context, stack standin.Shop) error {
	services, ctx := errgroup.WithContext(ctx)
	for _, svc := range stack.Topology.Services {
		queues, err := broker.New(stack.AMQPURLs, stack.Topology)
		if err != nil {
			return err
		}
		config := runner.Config{
			HTTP:        httpapi.Config{Listen: listenOf(stack, svc.Name), Sandbox: true},
			DatabaseURL: stack.Parts[svc.Name].DatabaseURL, Topology: stack.Topology, Transport: queues,
		}
		services.Go(func() error { return runner.Run(ctx, plainly(svc), config) })
	}
	return services.Wait()
}

func plainly(svc service.Service) service.Service {
	plain := svc
	plain.Handlers, plain.Watch = nil, nil
	for _, h := range svc.Handlers {
		switch h.Consumes.(type) { // an order that ships meets no others
		case events.CancelRequested: // fulfillment would otherwise declare the table stock, with no rule for it
			continue
		case events.OrderCreated:
			h = plainHandler[events.OrderCreated](h)
		case events.PaymentConfirmed:
			h = plainHandler[events.PaymentConfirmed](h)
		case events.OrderShipped:
			h = plainHandler[events.OrderShipped](h)
		}
		plain.Handlers = append(plain.Handlers, h)
	}
	if svc.Name == saga.Front {
		plain.Routes = func(server *httpapi.Server, store service.Store) {
			commit := func(ctx context.Context, w *work.Work) error { return store.Transact(ctx, asStep(w)) }
			svc.Routes(server, standin.Store(store, commit))
		}
	}
	return plain
}

func plainHandler[E events.Event](h service.Handler) service.Handler {
	prepare := func(ctx context.Context, db service.Querier, event E) (*work.Work, error) {
		return h.Prepare(ctx, db, standin.Tables.PeekAlone(db), events.Head{}, event)
	}
	commit := func(ctx context.Context, tx *service.Tx, _ E, w *work.Work) error { return asStep(w)(ctx, tx) }
	return service.Call(prepare).On(h.Name, commit, h.Emits...)
}

func asStep(w *work.Work) func(context.Context, *service.Tx) error {
	return func(ctx context.Context, tx *service.Tx) error {
		err := inTransaction(ctx, tx, w)
		tx.Record(w.Outcome)
		return err
	}
}
