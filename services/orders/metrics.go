package orders

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"orderflow/shared/events"
	"orderflow/shared/service"
	"orderflow/shared/telemetry"
)

// monitored adds the metrics about whole orders.
func monitored(s service.Service) service.Service {
	finished := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "orderflow_orders_total", Help: "Orders that reached a final status.",
	}, []string{"status", "reason"})
	took := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "orderflow_saga_duration_seconds", Help: "Time from placing an order to its final status.",
		Buckets: telemetry.Buckets,
	}, []string{"status"})
	count := func(event service.Input) {
		status, reason := Shipped, events.Reason("")
		if cancelled, ok := event.(events.OrderCancelled); ok {
			status, reason = Cancelled, cancelled.Reason
		} else if _, ok := event.(events.OrderShipped); !ok {
			return
		}
		finished.WithLabelValues(string(status), string(reason)).Inc()
		took.WithLabelValues(string(status)).Observe(time.Since(events.OrderID(event.Subject()).PlacedAt()).Seconds())
	}
	s.Watch = func(input service.Input, outcome service.Outcome) {
		if outcome.Changed() {
			count(input)
			for _, event := range outcome.Emitted {
				count(event)
			}
		}
	}
	s.Metrics = []prometheus.Collector{finished, took}
	s.Gauges = []service.Gauge{{
		Name:  "orderflow_oldest_unfinished_order_seconds",
		Help:  "Age of the oldest order with no final status.",
		Query: `SELECT coalesce(extract(epoch FROM now() - min(created_at)), 0) FROM orders WHERE sweep_at IS NOT NULL`,
	}}
	return s
}
