package test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"orderflow/internal/experiment/load"
	"orderflow/internal/inspect/audit"
	"orderflow/internal/inspect/deadletters"
	"orderflow/internal/inspect/trace"
	ours "orderflow/internal/shop"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack/manifest"
	"orderflow/internal/testbed"
	"orderflow/kit"
	"orderflow/services/orders"
	"orderflow/shared/events"
)

func TestAuditReportsEachGuaranteeBrokenInTheData(t *testing.T) {
	s := open(t, testbed.Options{})
	type damage struct {
		part, sku, statement string
		kind                 kit.Kind
	}
	want := map[events.OrderID]kit.Kind{"": saga.WrongStock}
	damages := map[events.OrderID]damage{}
	for _, d := range []damage{
		{"orders", "book", `UPDATE orders SET status = 'paid' WHERE id = $1`, kit.Stuck},
		{"notifications", "book", `DELETE FROM emails WHERE order_id = $1`, kit.Stuck},
		{"notifications", "book",
			`INSERT INTO emails VALUES ($1, 'order.cancelled', 'customer@example.com', '', '')`, saga.WrongEmail},
		{"notifications", "book",
			`UPDATE emails SET recipient = 'a@b.c' WHERE order_id = $1 AND kind = 'order.shipped'`, saga.WrongEmail},
		{"billing", "book", `UPDATE payments SET amount_cents = 1 WHERE order_id = $1`, saga.WrongMoney},
		{"billing", "poster", `UPDATE payments SET status = 'voided' WHERE order_id = $1`, saga.WrongMoney},
		{"orders", "book", `UPDATE orders SET items = replace(items::text, '1999', '5')::json WHERE id = $1`,
			saga.WrongMoney},
		{"orders", "book", `UPDATE orders SET items = replace(items::text, 'book', 'mug')::json WHERE id = $1`,
			saga.WrongGoods},
		{"orders", "book", `UPDATE orders SET shipping_address = 'elsewhere' WHERE id = $1`, saga.WrongGoods},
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
	refunded := s.place("tok_ok", "poster")
	s.passesAudit()
	testbed.Exec(t, s.DB("orders"), `DELETE FROM orders WHERE id = $1`, refunded) // nobody is out of pocket
	for id, d := range damages {
		testbed.Exec(t, s.DB(d.part), d.statement, id)
	}
	report, err := audit.Run(t.Context(), s.Reach.Systems, nil)
	require.NoError(t, err)
	got := map[events.OrderID]kit.Kind{}
	for _, violation := range report.Violations {
		got[events.OrderID(violation.OrderID)] = violation.Kind
	}
	require.Equal(t, want, got)
	require.Len(t, report.Violations, len(slices.Collect(maps.Keys(want))))
	fails(t, 1, "repeated", s.on("audit")...)
}

// Restoring an older backup is deleting the rows that came after it.
func TestRestores(t *testing.T) {
	s := open(t, testbed.Options{})
	const kept, refunded = 150, 10
	request := func(i int) orders.Request {
		return saga.Request("tok_ok", map[bool]string{true: "book", false: "poster"}[i < kept])
	}
	_, err := load.Send(t.Context(), s.System, load.Plan{Runs: kept + refunded, Scenario: ours.Placing(request)})
	require.NoError(t, err)
	s.passesAudit()

	// Billing learns its rows from the gateway, and tells no refunded customer that they were charged.
	testbed.Exec(t, s.DB("billing"), `TRUNCATE payments, inbox, outbox, journal`)
	testbed.Exec(t, s.DB("gateway"), `UPDATE ledger SET keys_expire_at = now() - interval '7 days'`)
	testbed.Exec(t, s.DB("orders"), `UPDATE outbox SET published_at = NULL`)
	testbed.Until(t, s.DB("billing"), `SELECT count(*) = $1 FROM journal`, kept+refunded)
	require.Equal(t, kept, testbed.Value[int](t, s.DB("billing"), `SELECT count(*) FROM outbox`))
	succeeds(t, s.on("republish", "--since", "1h")...)
	testbed.Until(t, s.DB("billing"), `SELECT count(*) = $1 FROM payments`, kept+refunded)
	s.passesAudit()

	testbed.Exec(t, s.DB("orders"), `TRUNCATE orders`)
	stdout, _, _ := command(t, s.on("audit", "--json")...)
	toRefund := decoded[audit.Report](t, []byte(stdout)).Violations
	require.Len(t, toRefund, kept)
	for _, v := range toRefund {
		require.Equal(t, saga.NoSuchOrder, v.Kind)
		require.EqualValues(t, 1999, v.NetCents)
	}
	stdout, _, _ = command(t, s.on("audit")...)
	require.Equal(t, kept, strings.Count(stdout, "kept $19.99"))
}

func TestOwnEventIsDiscardedOnlyByForce(t *testing.T) {
	s := open(t, testbed.Options{})
	s.place("tok_declined", "book")
	s.passesAudit()
	testbed.Exec(t, s.DB("orders"), `
		UPDATE outbox SET published_at = NULL, dead_at = now(), last_error = 'refused' WHERE type = 'order.cancelled'`)
	fails(t, 1, "--force", s.on("dlq", "discard", reported[[]deadletters.Letter](t, s.on("dlq", "list")...)[0].ID)...)
}

func TestUnfinishedOrdersOfAStyleThatIsNotRunningAreNamed(t *testing.T) {
	s := open(t, testbed.Options{Stopped: []string{"billing"}})
	id := s.place("tok_ok", "book")
	s.Local.Stop()
	options := testbed.Options{Options: s.Local.Options}
	options.Dir, options.Styles, options.Stopped = "", []kit.Style{kit.Orchestration}, nil
	other := shop{testbed.StartAlone(t, options), t}
	fails(t, 1, string(id), other.on("audit", "--wait", "1s")...)
}

func TestWorkInFlightIsUnfinishedAndALostEventIsAViolation(t *testing.T) {
	s := open(t, testbed.Options{})
	s.fault(manifest.Stop, "billing")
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
	s.traceWhen(lost, func(t *trace.Trace) bool { return t.Stalled })
	fails(t, 1, "stuck: "+string(lost)+" pending. order.created was published, but billing has not", s.on("audit")...)
	require.Contains(t, succeeds(t, s.on("trace", string(lost))...), "purged or lost")
	require.Contains(t, succeeds(t, s.on("status")...), "1 unfinished order, the oldest")
	succeeds(t, s.on("republish", "--since", "1h")...)
	s.ends(lost, orders.Shipped, "")
	s.passesAudit()
}

func TestStuckOrderIsFoundBehindManyDeadLetters(t *testing.T) {
	s := open(t, testbed.Options{Settings: quickRetries})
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
