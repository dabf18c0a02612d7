package test

import (
	"maps"
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"orderflow/internal/inspect/audit"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/saga"
	"orderflow/internal/stack"
	"orderflow/internal/stack/manifest"
	"orderflow/internal/testbed"
	"orderflow/services/orders"
	"orderflow/shared/events"
)

func TestAuditReportsEachGuaranteeBrokenInTheData(t *testing.T) {
	s := open(t, stack.Options{})
	type damage struct {
		part, sku, statement string
		kind                 saga.Kind
	}
	want := map[events.OrderID]saga.Kind{"": saga.WrongStock}
	damages := map[events.OrderID]damage{}
	for _, d := range []damage{
		{"orders", "book", `UPDATE orders SET status = 'paid' WHERE id = $1`, saga.Stuck},
		{"notifications", "book", `DELETE FROM emails WHERE order_id = $1`, saga.Stuck},
		{"notifications", "book", `INSERT INTO emails VALUES ($1, 'order.cancelled', '', '', '')`, saga.WrongEmail},
		{"gateway", "book", `UPDATE ledger SET amount_cents = 1 WHERE order_id = $1`, saga.WrongMoney},
		{"gateway", "book", `DELETE FROM ledger WHERE order_id = $1`, saga.WrongMoney},
		{"gateway", "poster", `UPDATE ledger SET refunded_cents = 0 WHERE order_id = $1`, saga.WrongMoney},
		{"gateway", "book",
			`UPDATE ledger SET charge_keys = '{a,b}', amount_cents = 2 * amount_cents WHERE order_id = $1`,
			saga.Repeated},
		// This makes the stock wrong too.
		{"fulfillment", "book", `DELETE FROM decisions WHERE order_id = $1`, saga.WrongGoods},
		{"orders", "book", `DELETE FROM orders WHERE id = $1`, saga.NoSuchOrder},
	} {
		id := s.place("tok_ok", d.sku)
		s.traceWhen(id, (*trace.Trace).Settled)
		damages[id], want[id] = d, d.kind
	}
	s.ships()
	s.passesAudit()
	for id, d := range damages {
		testbed.Exec(t, s.DB(d.part), d.statement, id)
	}
	report, err := audit.Run(t.Context(), s.Reach.Systems, nil)
	require.NoError(t, err)
	got := map[events.OrderID]saga.Kind{}
	for _, violation := range report.Violations {
		got[violation.OrderID] = violation.Kind
	}
	require.Equal(t, want, got)
	require.Len(t, report.Violations, len(slices.Collect(maps.Keys(want))))
	fails(t, 1, "repeated", s.on("audit")...)
}

func TestWorkInFlightIsUnfinishedAndALostEventIsAViolation(t *testing.T) {
	s := open(t, stack.Options{Stopped: []string{"billing"}})
	early := s.place("tok_ok", "book")
	s.traceWhen(early, func(t *trace.Trace) bool { return t.Events[0].Outbox.State == trace.Done })
	traced := succeeds(t, s.on("trace", string(early))...)
	require.Contains(t, traced, "order.created waits in the queue of billing: billing is down.")
	report := reported[audit.Report](t, s.on("audit")...)
	require.Equal(t, 1, report.Unfinished)
	require.Empty(t, report.Violations)
	fails(t, 1, "did not finish", s.on("audit", "--wait", "100ms")...)
	s.fault(manifest.Start, "billing")
	s.ends(early, orders.Shipped, "")

	s.fault(manifest.Stop, "billing")
	lost := s.place("tok_ok", "book")
	channel := s.channel()
	testbed.Eventually(t, "the queue is purged of it", func() bool {
		purged, err := channel.QueuePurge(s.Topology().Queue("billing"), false)
		return err == nil && purged > 0
	})
	s.fault(manifest.Start, "billing")
	fails(t, 1, "stuck: "+string(lost), s.on("audit")...)
	succeeds(t, s.on("republish", "--since", "1h")...)
	s.ends(lost, orders.Shipped, "")
	s.passesAudit()
}

func TestStuckOrderIsFoundBehindManyDeadLetters(t *testing.T) {
	s := open(t, stack.Options{Settings: quickRetries})
	const parked = 200 // as many as the audit looks at in one go
	for range parked {
		s.place("tok_refund_fails", "poster")
	}
	testbed.Until(t, s.DB("billing"), `SELECT count(*) = $1 FROM outbox WHERE dead_at IS NOT NULL`, parked)
	stuck := s.place("tok_ok", "book")
	s.traceWhen(stuck, (*trace.Trace).Settled)
	testbed.Exec(t, s.DB("orders"), `UPDATE orders SET status = 'paid' WHERE id = $1`, stuck)
	fails(t, 1, "stuck: "+string(stuck), s.on("audit")...)
}

func (s shop) channel() *amqp.Channel {
	connection, err := amqp.Dial(s.Local.Settings.AMQPURL[0])
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = connection.Close() })
	channel, err := connection.Channel()
	require.NoError(s.t, err)
	return channel
}
