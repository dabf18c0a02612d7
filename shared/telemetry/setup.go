// Package telemetry watches a service from outside its business code: logs, Prometheus metrics,
// OpenTelemetry traces and Sentry reports.
package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/getsentry/sentry-go"
	"go.opentelemetry.io/contrib/propagators/autoprop"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// exporting is set once, by Setup. While it is false, nothing is spent on spans.
var exporting bool

// Setup makes the process log JSON, and starts what OTEL_* and SENTRY_DSN ask for. Call flush before exiting.
func Setup(ctx context.Context, name string) (flush func(), err error) {
	slog.SetDefault(slog.New(withTraceID{slog.NewJSONHandler(os.Stderr, nil)}).With("service", name))
	if os.Getenv("SENTRY_DSN") != "" {
		options := sentry.ClientOptions{Tags: map[string]string{"service": name}}
		if sentry.Init(options) != nil { // its error repeats the key
			return nil, fmt.Errorf("SENTRY_DSN must look like https://KEY@HOST/PROJECT")
		}
	}
	overHTTP = autoprop.NewTextMapPropagator()
	provider, err := newTracerProvider(ctx, name)
	if err != nil {
		return nil, err
	}
	exporting = provider != nil
	if exporting {
		otel.SetTracerProvider(provider)
	}
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		sentry.FlushWithContext(ctx)
		if exporting {
			_ = provider.Shutdown(ctx) // the collector may be away
		}
	}, nil
}

func otlpSetting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

func newTracerProvider(ctx context.Context, name string) (_ *sdktrace.TracerProvider, err error) {
	asked := otlpSetting("ENDPOINT") != "" || os.Getenv("OTEL_TRACES_EXPORTER") == "otlp"
	if !asked || os.Getenv("OTEL_TRACES_EXPORTER") == "none" || os.Getenv("OTEL_SDK_DISABLED") == "true" {
		return nil, nil
	}
	var exporter sdktrace.SpanExporter
	if otlpSetting("PROTOCOL") == "grpc" {
		exporter, err = otlptracegrpc.New(ctx)
	} else {
		exporter, err = otlptracehttp.New(ctx)
	}
	if err != nil {
		return nil, err
	}
	named := resource.WithAttributes(attribute.String("service.name", name))
	identity, err := resource.New(ctx, named, resource.WithFromEnv())
	if err != nil {
		return nil, err
	}
	return sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(identity)), nil
}

type withTraceID struct{ slog.Handler }

func (h withTraceID) Handle(ctx context.Context, record slog.Record) error {
	if span := trace.SpanContextFromContext(ctx); span.IsValid() {
		record.AddAttrs(slog.String("trace_id", span.TraceID().String()))
	}
	return h.Handler.Handle(ctx, record)
}

func (h withTraceID) WithAttrs(attrs []slog.Attr) slog.Handler {
	return withTraceID{h.Handler.WithAttrs(attrs)}
}

// report sends an error to Sentry, if it is set up.
func report(err error, tags map[string]string) {
	hub := sentry.CurrentHub().Clone()
	hub.Scope().SetTags(tags)
	hub.CaptureException(err)
}
