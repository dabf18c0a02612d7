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
	"orderflow/shared/outbox"
	"orderflow/shared/poison"
	"orderflow/shared/service"
)

// consume runs the service's handlers on a Watermill router until ctx ends.
func (p *process) consume(ctx context.Context, subscriber message.Subscriber, logger watermill.LoggerAdapter) error {
	router, err := message.NewRouter(message.RouterConfig{CloseTimeout: ShutdownTime}, logger)
	if err != nil {
		return err
	}
	router.AddMiddleware(
		p.countInFlight,
		p.retryLater(ctx),                   // a failure becomes an outbox row: a retry or a dead letter
		poison.Middleware(ctx, p.outbox.DB), // a message that keeps killing the process is a failure
		middleware.Recoverer,                // a panic is a failure
	)
	router.AddConsumerHandler(p.service.Name, p.outbox.Queue, p.resubscribing(subscriber), p.handle)
	return router.Run(ctx)
}

// handle takes one message from its bytes to its commit. The router acknowledges it afterwards.
func (p *process) handle(msg *message.Message) (err error) {
	head, handler, event, err := p.decode(msg.Payload)
	if err != nil {
		return failure.AsPermanent(err)
	}
	msg.UUID, msg.Metadata[outbox.SubjectKey] = inbox.Key(head), head.Subject
	defer p.handling.hold(head.ID)()
	ctx, end := p.observer.Handling(msg.Context(), handler, head)
	defer func() { end(err) }()

	// Any call to the outside is made here, with no transaction open.
	prepared, err := handler.Prepare(ctx, p.store.plain, p.store.peek, head, event)
	if err != nil {
		return err
	}
	// commit lets a rule join any others that are waiting, and then runs transaction.go.
	if err := p.store.commit(job{prepared, ctx, msg}); err != nil {
		return err
	}
	if handler.AfterCommit != nil {
		return handler.AfterCommit(ctx, p.store.asStore(), event)
	}
	return nil
}

// decode returns as much of the envelope as could be read, even with an error.
func (p *process) decode(body []byte) (events.Head, service.Handler, events.Event, error) {
	envelope, err := events.Open(body)
	if err != nil {
		return envelope.Head, service.Handler{}, nil, err
	}
	handler, ok := p.service.HandlerFor(envelope.Type)
	if !ok {
		err = fmt.Errorf("%s has no handler for %q", p.service.Name, envelope.Type)
		if p.moved(envelope.Type) {
			err = fmt.Errorf("%w; a replay passes it on to the services that have", err)
		}
		return envelope.Head, handler, nil, err
	}
	event, err := handler.Decode(envelope)
	if err == nil {
		envelope.Subject = event.Subject() // a sender may leave it out
	}
	return envelope.Head, handler, event, err
}

// moved says whether a type is handled by other services, and not by this one.
func (p *process) moved(eventType string) bool {
	_, own := p.service.HandlerFor(eventType)
	return !own && len(p.Topology.Subscribers(eventType)) > 0
}
