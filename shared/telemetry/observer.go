package telemetry

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"orderflow/shared/events"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

// Observer is told what a service does, and turns that into metrics, spans and log lines.
type Observer struct {
	*metrics
	// Under load only a sample of routine lines is logged. Dead letters always are.
	flowLines, retryLines *rate.Limiter
}

// NewObserver returns the Observer of one service.
func NewObserver(svc service.Service, db postgres.Querier, depths Depths) *Observer {
	return &Observer{newMetrics(svc, db, depths), rate.NewLimiter(20, 100), rate.NewLimiter(5, 50)}
}

// Handling is one run of a handler.
type Handling struct {
	// Ran is the step's transaction, or nil if the event was dropped as a duplicate.
	Ran *service.Tx
	// End finishes the observation.
	End func(error)
}

// Handling starts to observe a handler.
func (o *Observer) Handling(
	ctx context.Context, handler service.Handler, envelope events.Received,
) (context.Context, *Handling) {
	started := time.Now()
	ctx, endSpan := messageSpan(ctx, "process", trace.SpanKindConsumer, envelope)
	h := &Handling{}
	h.End = func(err error) {
		endSpan(err)
		o.handlerSeconds.WithLabelValues(handler.Name).Observe(time.Since(started).Seconds())
		switch {
		case err != nil:
			o.handlerErrors.WithLabelValues(handler.Name).Inc()
		case h.Ran == nil:
			o.duplicates.WithLabelValues(handler.Name).Inc()
			o.logFlow(ctx, "dropped duplicate", envelope, nil)
		default:
			o.logFlow(ctx, "handled", envelope, h.Ran.Emitted)
		}
	}
	return ctx, h
}

// Committed observes a transaction. triggered says that a request or a job began it, not a handler.
func (o *Observer) Committed(ctx context.Context, tx *service.Tx, triggered bool) {
	for _, outcome := range tx.Concluded {
		o.outcomes.WithLabelValues(outcome.Status, string(outcome.Reason)).Inc()
		o.sagaSeconds.WithLabelValues(outcome.Status).Observe(time.Since(outcome.Began).Seconds())
	}
	if triggered {
		for _, event := range tx.Emitted {
			o.logFlow(ctx, "emitted", events.Received{Type: event.Type(), Subject: event.Subject()}, nil)
		}
	}
}

func (o *Observer) logFlow(ctx context.Context, verb string, envelope events.Received, emitted []events.Event) {
	if !o.flowLines.Allow() {
		return
	}
	types := make([]string, len(emitted))
	for i, event := range emitted {
		types[i] = event.Type()
	}
	slog.InfoContext(ctx, verb, "type", envelope.Type, "order_id", envelope.Subject, "event_id", envelope.ID,
		"emitted", strings.Join(types, ", "))
}

// Failed observes a try that ended in a retry or a dead letter.
func (o *Observer) Failed(f outbox.Failure) {
	log := slog.With("type", f.Type, "order_id", f.Aggregate, "event_id", f.EventID,
		"attempts", f.Attempts, "error", f.Err.Error())
	tags := map[string]string{"type": f.Type, "order_id": f.Aggregate, "event_id": f.EventID}
	if f.Dead {
		log.Error("dead letter")
		report(f.Err, tags)
		return
	}
	reportIfPanic(f.Err, tags)
	o.retries.WithLabelValues(o.typeLabel(f.Type)).Inc()
	if o.retryLines.Allow() {
		log.Warn("will retry", "in", f.RetryIn.Round(time.Millisecond).String())
	}
}

func reportIfPanic(err error, tags map[string]string) {
	if _, panicked := errors.AsType[middleware.RecoveredPanicError](err); panicked {
		report(err, tags)
	}
}

// Publisher observes the forwarder's publishing.
func (o *Observer) Publisher(publisher message.Publisher) message.Publisher {
	return observedPublisher{publisher, o}
}

type observedPublisher struct {
	message.Publisher
	*Observer
}

func (p observedPublisher) Publish(topic string, messages ...*message.Message) error {
	started, endSpan := time.Now(), func(error) {}
	if exporting {
		envelope, _ := events.Open(messages[0].Payload) // the forwarder sends one at a time
		_, endSpan = messageSpan(context.Background(), "send", trace.SpanKindProducer, envelope)
	}
	err := p.Publisher.Publish(topic, messages...)
	endSpan(err)
	if label := p.typeLabel(topic); err != nil {
		p.publishErrors.WithLabelValues(label).Inc()
	} else {
		p.publishSeconds.WithLabelValues(label).Observe(time.Since(started).Seconds())
	}
	return err
}
