package runner

import (
	"context"
	"fmt"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"

	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/inbox"
	"orderflow/shared/service"
)

// consume runs the service's handlers on a Watermill router until ctx ends.
func (p *process) consume(ctx context.Context, subscriber message.Subscriber, logger watermill.LoggerAdapter) error {
	router, err := message.NewRouter(message.RouterConfig{CloseTimeout: ShutdownTime}, logger)
	if err != nil {
		return err
	}
	router.AddMiddleware(
		p.retryLater(ctx),               // a failure becomes an outbox row: a retry or a dead letter
		middleware.Recoverer,            // a panic is a failure
		p.inTransaction,                 // decode, call outside, then BEGIN ... COMMIT around the rest
		inbox.Deduplicator().Middleware, // an event that this handler has seen stops here
	)
	router.AddConsumerHandler(p.service.Name, p.outbox.Queue, subscriber, runStep)
	return router.Run(ctx)
}

type stepKey struct{}

// runStep is the end of the chain: the business step, bound to its transaction by inTransaction.
func runStep(msg *message.Message) error { return msg.Context().Value(stepKey{}).(func() error)() }

// inTransaction takes a message through three stages:
//
//  1. Here, with no transaction open, it is decoded, and the handler makes any outside call. Copies
//     get this far too.
//  2. It waits for a transaction, which it shares with the other messages that are waiting.
//  3. On that transaction's goroutine, fill calls run: the deduplicator, and then the step. If the
//     group fails, run is called again in a transaction of its own.
func (p *process) inTransaction(next message.HandlerFunc) message.HandlerFunc {
	return func(msg *message.Message) (_ []*message.Message, err error) {
		envelope, handler, event, err := p.decode(msg.Payload)
		if err != nil {
			return nil, failure.AsPermanent(err)
		}
		msg.UUID = envelope.ID
		ctx, handling := p.observer.Handling(service.WithEventID(msg.Context(), envelope.ID), handler, envelope)
		defer func() { handling.End(err) }()

		step, err := handler.Prepare(ctx, p.store, event)
		if err != nil {
			return nil, err
		}
		return nil, p.store.commit(&work{
			ctx: ctx, cause: &cause{envelope, handler},
			run: func(claims inbox.Claims, tx *service.Tx) error {
				handling.Ran = nil
				msg.SetContext(context.WithValue(claims.For(ctx, handler.Name), stepKey{}, func() error {
					handling.Ran = tx
					return step(ctx, tx)
				}))
				_, err := next(msg)
				return err
			},
		})
	}
}

func (p *process) decode(body []byte) (events.Received, service.Handler, events.Event, error) {
	envelope, err := events.Open(body)
	if err != nil {
		return envelope, service.Handler{}, nil, err
	}
	handler, ok := p.service.HandlerFor(envelope.Type)
	if !ok {
		return envelope, handler, nil, fmt.Errorf("%s has no handler for %q", p.service.Name, envelope.Type)
	}
	event, err := handler.Decode(envelope)
	return envelope, handler, event, err
}
