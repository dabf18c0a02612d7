package telemetry

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

// Buckets suit a histogram of seconds, from 1 ms to 15 min.
var Buckets = prometheus.ExponentialBuckets(0.001, 2.5, 16)

type metrics struct {
	registry *prometheus.Registry
	declared map[string]bool

	publishSeconds, handlerSeconds                    *prometheus.HistogramVec
	publishErrors, handlerErrors, duplicates, retries *prometheus.CounterVec
}

func newMetrics(svc service.Service, db postgres.Querier, depths Depths) *metrics {
	m := &metrics{registry: prometheus.NewRegistry(), declared: map[string]bool{}}
	labelled := prometheus.WrapRegistererWith(prometheus.Labels{"service": svc.Name}, m.registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(labelled).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help, label string) *prometheus.HistogramVec {
		options := prometheus.HistogramOpts{Name: name, Help: help, Buckets: Buckets}
		return promauto.With(labelled).NewHistogramVec(options, []string{label})
	}
	m.publishSeconds = histogram("orderflow_publish_duration_seconds",
		"Time from publishing a message to its confirm.", "type")
	m.publishErrors = counter("orderflow_publish_errors_total", "Publishes that were not confirmed.", "type")
	m.handlerSeconds = histogram("orderflow_handler_duration_seconds",
		"Time from delivery to commit, outside calls included.", "handler")
	m.handlerErrors = counter("orderflow_handler_errors_total", "Handler runs that failed.", "handler")
	m.duplicates = counter("orderflow_duplicates_total", "Deliveries that the inbox dropped.", "handler")
	m.retries = counter("orderflow_retries_total", "Retries that were scheduled.", "type")
	labelled.MustRegister(svc.Metrics...)
	labelled.MustRegister(stateCollector{svc, db, depths})
	m.registry.MustRegister(collectors.NewGoCollector())
	m.registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	// Series start at zero, so that the first failure shows as an increase.
	for _, event := range svc.Emits() {
		m.declared[event.Type()] = true
		m.publishErrors.WithLabelValues(event.Type())
	}
	for _, handler := range svc.Handlers {
		m.declared[handler.Consumes.Type()] = true
		m.handlerErrors.WithLabelValues(handler.Name)
		m.duplicates.WithLabelValues(handler.Name)
		m.retries.WithLabelValues(handler.Consumes.Type())
	}
	return m
}

// typeLabel keeps the number of series bounded, whatever arrives.
func (m *metrics) typeLabel(eventType string) string {
	if m.declared[eventType] {
		return eventType
	}
	return "other"
}

// Metrics serves the Prometheus page.
func (m *metrics) Metrics() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}
