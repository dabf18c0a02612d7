package telemetry

import (
	"cmp"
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
	"orderflow/shared/work"
)

// Observer is told what a service does, and turns that into metrics, spans and log lines.
type Observer struct {
	*metrics
	// Under load only a sample of routine lines is logged. Dead letters always are.
	flowLines, retryLines *rate.Limiter
	// subjectName is what the service's events call their subject.
	subjectName string
	watch       func(service.Input, service.Outcome)
}

// NewObserver returns the Observer of one service.
func NewObserver(svc service.Service, db postgres.Querier, depths Depths) *Observer {
	o := &Observer{newMetrics(svc, db, depths), rate.NewLimiter(20, 100), rate.NewLimiter(5, 50), "subject", svc.Watch}
	declared := svc.Emits()
	for _, handler := range svc.Handlers {
		declared = append(declared, handler.Consumes)
	}
	for _, event := range declared {
		if named, ok := event.(interface{ SubjectName() string }); ok {
			o.subjectName = named.SubjectName()
		}
	}
	return o
}

// Handling observes one run of a handler, until end is called.
func (o *Observer) Handling(
	ctx context.Context, handler service.Handler, head events.Head,
) (_ context.Context, end func(error)) {
	started := time.Now()
	ctx, endSpan := o.messageSpan(ctx, "process", trace.SpanKindConsumer, head)
	return ctx, func(err error) {
		endSpan(err)
		o.handlerSeconds.WithLabelValues(handler.Name).Observe(time.Since(started).Seconds())
		if err != nil {
			o.handlerErrors.WithLabelValues(handler.Name).Inc()
		}
	}
}

// Committed observes work whose transaction has committed.
func (o *Observer) Committed(ctx context.Context, w *work.Work) {
	switch {
	case w.Cause == nil:
		for _, event := range w.Outcome.Emitted {
			if o.flowLines.Allow() {
				slog.InfoContext(ctx, "emitted", "type", event.Type(), o.subjectName, event.Subject())
			}
		}
	case w.Duplicate:
		o.duplicates.WithLabelValues(w.Name).Inc()
		o.logMessage(ctx, "dropped duplicate", w)
		return
	case !w.Outcome.Changed():
		o.logMessage(ctx, "ignored", w)
	default:
		o.logMessage(ctx, "handled", w)
	}
	if o.watch != nil && w.Input != nil {
		o.watch(w.Input, w.Outcome)
	}
}

func (o *Observer) logMessage(ctx context.Context, verb string, w *work.Work) {
	if !o.flowLines.Allow() {
		return
	}
	types := make([]string, len(w.Outcome.Emitted))
	for i, event := range w.Outcome.Emitted {
		types[i] = event.Type()
	}
	slog.InfoContext(ctx, verb, "type", w.Cause.Type, o.subjectName, w.Cause.Subject, "event_id", w.Cause.ID,
		"emitted", strings.Join(types, ", "))
}

// IdleInTransaction observes plain work that has run no statement for a while. handler is empty for Transact.
func (o *Observer) IdleInTransaction(handler string, idle time.Duration) {
	if o.retryLines.Allow() {
		slog.Warn(cmp.Or(handler, "a call of Transact")+" has held its transaction idle for "+idle.String()+
			", with its locks and a connection; make outside calls before the transaction", "handler", handler)
	}
}

// Failed observes a try that ended in a retry or a dead letter.
func (o *Observer) Failed(f outbox.Failure) {
	log := slog.With("type", f.Type, o.subjectName, f.Aggregate, "event_id", f.EventID,
		"attempts", f.Attempts, "error", f.Err.Error())
	tags := map[string]string{"type": f.Type, o.subjectName: f.Aggregate, "event_id": f.EventID}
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
		_, endSpan = p.messageSpan(context.Background(), "send", trace.SpanKindProducer, envelope.Head)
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
