package telemetry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

var (
	// inEvents is fixed by CloudEvents' extension for tracing.
	inEvents propagation.TraceContext
	// overHTTP follows OTEL_PROPAGATORS, once Setup has run.
	overHTTP propagation.TextMapPropagator = inEvents
)

// TraceOf returns the attributes with which an event continues ctx's trace, if there is one.
func TraceOf(ctx context.Context) (traceParent, traceState string) {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return "", ""
	}
	carrier := propagation.MapCarrier{}
	inEvents.Inject(ctx, carrier)
	return carrier["traceparent"], carrier["tracestate"]
}

// span continues ctx's trace. Even when spans are not exported, the caller's trace id is passed on.
func span(
	ctx context.Context, name string, kind trace.SpanKind, attributes ...attribute.KeyValue,
) (context.Context, func(error)) {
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

func (o *Observer) messageSpan(
	ctx context.Context, verb string, kind trace.SpanKind, head events.Head,
) (context.Context, func(error)) {
	if head.TraceParent != "" {
		ctx = inEvents.Extract(ctx,
			propagation.MapCarrier{"traceparent": head.TraceParent, "tracestate": head.TraceState})
	}
	return span(ctx, verb+" "+head.Type, kind, attribute.String("messaging.message.id", head.ID),
		attribute.String(strings.ReplaceAll(o.subjectName, "_", "."), head.Subject))
}

// HTTP is middleware that continues the caller's trace and reports panics.
func HTTP(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		if httpapi.IsProbe(c) {
			return next(c)
		}
		request := c.Request()
		name := request.Method + " " + c.Path()
		ctx := overHTTP.Extract(request.Context(), propagation.HeaderCarrier(request.Header))
		ctx, end := span(ctx, name, trace.SpanKindServer)
		defer func() {
			if refusal := httpapi.Refusal(c, err); refusal != nil && refusal.Status < http.StatusInternalServerError {
				end(nil) // the caller's mistake is no error of the server
			} else {
				end(err)
			}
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
	ctx, end := span(request.Context(), request.Method+" "+request.URL.Path, trace.SpanKindClient)
	if trace.SpanContextFromContext(ctx).IsValid() {
		request = request.Clone(ctx)
		overHTTP.Inject(ctx, propagation.HeaderCarrier(request.Header))
	}
	response, err := t.RoundTripper.RoundTrip(request)
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		end(errors.New(response.Status))
	} else {
		end(err)
	}
	return response, err
}
