package telemetry

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
	"orderflow/shared/service"
)

// Depths returns how many messages wait for each service.
type Depths = func(context.Context) (map[string]int64, error)

// stateCollector asks the database and the broker at each scrape. It does not rely on the
// forwarder, so the backlog's age keeps rising while that is stuck.
type stateCollector struct {
	service service.Service
	db      postgres.Querier
	depths  Depths
}

func (stateCollector) Describe(chan<- *prometheus.Desc) {}

func (c stateCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	gauge := func(name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), prometheus.GaugeValue, value)
	}
	// A silent broker must not cost the scrape: that is when the outbox's numbers matter most.
	awaitDepths := reconnect.Ask(ctx, c.depths)

	var up float64
	if backlog, err := outbox.ReadBacklog(ctx, c.db); err == nil {
		up = 1
		gauge("orderflow_outbox_pending", "Outbox rows that are due and not yet confirmed.", float64(backlog.Pending))
		gauge("orderflow_outbox_oldest_pending_seconds", "How long the oldest of them has been due.",
			backlog.OldestPendingSeconds)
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
	if depths, err := awaitDepths(); err == nil {
		gauge("orderflow_queue_messages", "Messages waiting in the service's queue.", float64(depths[c.service.Name]))
	}
}

var slotLag = service.Gauge{
	Name: "orderflow_slot_lag_bytes", Help: "Write-ahead log that the change-data-capture relay has not confirmed.",
	Query: `SELECT pg_current_wal_lsn() - confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = ` +
		outbox.SlotName,
}
