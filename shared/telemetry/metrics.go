package telemetry

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

type metrics struct {
	registry *prometheus.Registry
	declared map[string]bool

	publishSeconds, handlerSeconds, sagaSeconds                 *prometheus.HistogramVec
	publishErrors, handlerErrors, duplicates, retries, outcomes *prometheus.CounterVec
}

func newMetrics(svc service.Service, db postgres.Querier, depths func(context.Context) (map[string]int64, error)) *metrics {
	m := &metrics{registry: prometheus.NewRegistry(), declared: map[string]bool{}}
	labelled := prometheus.WrapRegistererWith(prometheus.Labels{"service": svc.Name}, m.registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(labelled).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help, label string) *prometheus.HistogramVec {
		buckets := prometheus.ExponentialBuckets(0.001, 2.5, 16) // 1 ms to 15 min
		return promauto.With(labelled).NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{label})
	}
	m.publishSeconds = histogram("orderflow_publish_duration_seconds", "Time from publishing a message to its confirm.", "type")
	m.publishErrors = counter("orderflow_publish_errors_total", "Publishes that were not confirmed.", "type")
	m.handlerSeconds = histogram("orderflow_handler_duration_seconds", "Time from delivery to commit, outside calls included.", "handler")
	m.handlerErrors = counter("orderflow_handler_errors_total", "Handler runs that failed.", "handler")
	m.duplicates = counter("orderflow_duplicates_total", "Deliveries that the inbox dropped.", "handler")
	m.retries = counter("orderflow_retries_total", "Retries that were scheduled.", "type")
	m.outcomes = counter("orderflow_orders_total", "Orders that reached a final status.", "status", "reason")
	m.sagaSeconds = histogram("orderflow_saga_duration_seconds", "Time from placing an order to its final status.", "status")
	labelled.MustRegister(stateCollector{svc, db, depths})
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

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

// stateCollector asks the database and the broker at each scrape. It does not rely on the
// forwarder, so the backlog's age keeps rising while that is stuck.
type stateCollector struct {
	service service.Service
	db      postgres.Querier
	depths  func(context.Context) (map[string]int64, error)
}

func (stateCollector) Describe(chan<- *prometheus.Desc) {}

func (c stateCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	gauge := func(name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), prometheus.GaugeValue, value)
	}
	// A silent broker must not cost the scrape: that is when the outbox's numbers matter most.
	depth := make(chan int64, 1)
	go func() {
		defer close(depth)
		if depths, err := c.depths(ctx); err == nil {
			depth <- depths[c.service.Name]
		}
	}()

	var up float64
	if backlog, err := outbox.ReadBacklog(ctx, c.db); err == nil {
		up = 1
		gauge("orderflow_outbox_pending", "Outbox rows that are due and not yet confirmed.", float64(backlog.Pending))
		gauge("orderflow_outbox_oldest_pending_seconds", "How long the oldest of them has been due.", backlog.OldestPendingSeconds)
		gauge("orderflow_retries_waiting", "Messages whose retry is not yet due.", float64(backlog.Retrying))
		gauge("orderflow_dead_letters", "Messages that need an operator.", float64(backlog.DeadLetters))
		for _, declared := range append([]service.Gauge{slotLag}, c.service.Gauges...) {
			var value float64
			if c.db.QueryRowContext(ctx, declared.Query).Scan(&value) == nil {
				gauge(declared.Name, declared.Help, value)
			}
		}
	}
	gauge("orderflow_database_up", "Whether the service's database answered this scrape.", up)
	select {
	case waiting, ok := <-depth:
		if ok {
			gauge("orderflow_queue_messages", "Messages waiting in the service's queue.", float64(waiting))
		}
	case <-ctx.Done():
	}
}

var slotLag = service.Gauge{
	Name: "orderflow_slot_lag_bytes", Help: "Write-ahead log that the change-data-capture relay has not confirmed.",
	Query: `SELECT pg_current_wal_lsn() - confirmed_flush_lsn FROM pg_replication_slots
		WHERE database = current_database() AND slot_name LIKE 'outbox\_%'`,
}
