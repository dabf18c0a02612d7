package telemetry

import (
	"context"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

const traceParentKey = "traceparent"

var w3c propagation.TraceContext

// TraceParent returns the traceparent that continues ctx's trace, or "".
func TraceParent(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	w3c.Inject(ctx, carrier)
	return carrier[traceParentKey]
}

// span continues the trace that traceParent names, or else ctx's. Even when spans are not
// exported, the caller's trace id is passed on.
func span(
	ctx context.Context, traceParent, name string, kind trace.SpanKind, attributes ...attribute.KeyValue,
) (context.Context, func(error)) {
	if traceParent != "" {
		ctx = w3c.Extract(ctx, propagation.MapCarrier{traceParentKey: traceParent})
	}
	if !exporting {
		return ctx, func(error) {}
	}
	ctx, started := otel.Tracer("orderflow").Start(ctx, name,
		trace.WithSpanKind(kind), trace.WithAttributes(attributes...))
	return ctx, func(err error) {
		if err != nil {
			started.SetStatus(codes.Error, err.Error())
		}
		started.End()
	}
}

func messageSpan(
	ctx context.Context, verb string, kind trace.SpanKind, envelope events.Received,
) (context.Context, func(error)) {
	return span(ctx, envelope.TraceParent, verb+" "+envelope.Type, kind,
		attribute.String("messaging.message.id", envelope.ID), attribute.String("order.id", envelope.Subject))
}

// HTTP is middleware that continues the caller's trace and reports panics.
func HTTP(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		if httpapi.IsProbe(c) {
			return next(c)
		}
		request := c.Request()
		name := request.Method + " " + c.Path()
		ctx, end := span(request.Context(), request.Header.Get(traceParentKey), name, trace.SpanKindServer)
		defer func() {
			end(err)
			if v := recover(); v != nil {
				report(fmt.Errorf("panic: %v", v), map[string]string{"route": c.Path()})
				panic(v)
			}
			reportIfPanic(err, map[string]string{"route": c.Path()})
		}()
		c.SetRequest(request.WithContext(ctx))
		return next(c)
	}
}

// Transport carries the trace across calls to other servers.
type Transport struct{ http.RoundTripper }

// RoundTrip implements http.RoundTripper.
func (t Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, end := span(request.Context(), "", request.Method+" "+request.URL.Path, trace.SpanKindClient)
	if traceParent := TraceParent(ctx); traceParent != "" {
		request = request.Clone(ctx)
		request.Header.Set(traceParentKey, traceParent)
	}
	response, err := t.RoundTripper.RoundTrip(request)
	end(err)
	return response, err
}
