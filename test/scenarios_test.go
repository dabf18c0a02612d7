package test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	ours "orderflow/internal/shop"

	"github.com/stretchr/testify/require"

	"orderflow/internal/experiment/load"
	"orderflow/internal/inspect/deadletters"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/serve"
	"orderflow/internal/shop/gateway"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack/manifest"
	"orderflow/internal/testbed"
	"orderflow/kit"
	"orderflow/services/fulfillment"
	"orderflow/services/notifications"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

const (
	receipt      = "payment.confirmed"
	dispatch     = "order.shipped"
	cancellation = "order.cancelled"
)

// settled checks the gateway's ledger and the e-mails, once all of an order's events have landed.
func (s shop) settled(id events.OrderID, charged, refunded int64, emails ...string) {
	s.t.Helper()
	s.traceWhen(id, (*trace.Trace).Settled)
	want := []gateway.Movement{}
	if charged > 0 {
		want = append(want, gateway.Movement{OrderID: id, AmountCents: charged, RefundedCents: refunded})
	}
	require.Equal(s.t, want, get[[]gateway.Movement](s, "gateway", "/charges?order_id="+string(id)))
	var kinds []string
	for _, email := range get[[]notifications.Email](s, "notifications", "/notifications?order_id="+string(id)) {
		kinds = append(kinds, email.Kind)
	}
	require.ElementsMatch(s.t, emails, kinds)
}

// refuseWrites makes a table refuse rows, as an outage that spends no attempts, until the returned function is called.
func (s shop) refuseWrites(service, table string) (allow func()) {
	testbed.Exec(s.t, s.DB(service), `
		CREATE OR REPLACE FUNCTION away() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE insufficient_resources; END';
		CREATE TRIGGER away BEFORE INSERT OR UPDATE ON `+table+`
			FOR EACH ROW WHEN (NEW::text LIKE '%confirmed%' OR NEW::text LIKE '%book%')
			EXECUTE FUNCTION away()`)
	return func() { testbed.Exec(s.t, s.DB(service), `DROP TRIGGER away ON `+table) }
}

// The same table runs in every style, with every relay and transport.
var scenarios = []struct {
	name string
	run  func(shop)
}{
	{"ships", func(s shop) {
		id := s.place("tok_ok", "book", "mug")
		order := s.ends(id, orders.Shipped, "")
		require.Equal(s.t, orders.Steps{Payment: "completed", Fulfillment: "completed"}, order.Steps)
		s.settled(id, 3249, 0, receipt, dispatch)
		_, err := s.Cancel(s.t.Context(), id)
		require.True(s.t, httpapi.HasStatus(err, 409), err)
	}},
	{"declined", func(s shop) {
		id := s.place("tok_unheard_of", "book")
		order := s.ends(id, orders.Cancelled, "payment_declined")
		require.Equal(s.t, orders.Steps{Payment: "failed", Fulfillment: "pending"}, order.Steps)
		s.settled(id, 0, 0, cancellation)
	}},
	{"one item sold out, with the refund's reply lost", func(s shop) {
		before := get[fulfillment.Stock](s, "fulfillment", "/stock/mug")
		id := s.place("tok_lost_refund_reply", "mug", "poster")
		order := s.ends(id, orders.Cancelled, "out_of_stock")
		require.Equal(s.t, orders.Steps{Payment: "compensated", Fulfillment: "failed"}, order.Steps)
		s.settled(id, 2150, 2150, receipt, cancellation)
		s.settled(s.place("tok_refund_pending", "poster"), 900, 900, receipt, cancellation)
		require.Equal(s.t, before, get[fulfillment.Stock](s, "fulfillment", "/stock/mug"))
	}},
	{"the gateway is flaky, or its reply is lost", func(s shop) {
		for _, token := range []string{"tok_flaky", "tok_lost_reply"} {
			id := s.place(token, "book")
			s.ends(id, orders.Shipped, "")
			s.settled(id, 1999, 0, receipt, dispatch)
		}
	}},
	{"a cancel overtakes the charge", func(s shop) {
		s.fault(manifest.Stop, "gateway")
		id := s.place("tok_slow", "book")
		s.cancel(id)
		testbed.Until(s.t, s.DB("orders"), `SELECT payment_step = 'compensating' FROM orders WHERE id = $1`, id)
		s.fault(manifest.Start, "gateway")
		order := s.ends(id, orders.Cancelled, "customer_request")
		require.Equal(s.t, orders.Steps{Payment: "compensated", Fulfillment: "compensated"}, order.Steps)
		s.traceWhen(id, (*trace.Trace).Settled)
	}},
	{"money moved but billing has no row, and then a cancel", func(s shop) {
		allow := s.refuseWrites("billing", "payments")
		defer allow()
		id := s.place("tok_lost_reply", "book")
		testbed.Until(s.t, s.DB("gateway"), `SELECT amount_cents > 0 FROM ledger WHERE order_id = $1`, id)
		s.cancel(id)
		s.ends(id, orders.Cancelled, "customer_request")
		s.settled(id, 1999, 1999, cancellation)
	}},
	{"a cancel after the charge and before the shipment", func(s shop) {
		allow := s.refuseWrites("fulfillment", "decisions")
		id := s.place("tok_ok", "book")
		testbed.Until(s.t, s.DB("orders"), `SELECT status = 'paid' FROM orders WHERE id = $1`, id)
		s.cancel(id)
		s.ends(id, orders.Cancelled, "customer_request")
		allow()
		s.settled(id, 1999, 1999, receipt, cancellation)
	}},
	{"cancels race shipments", func(s shop) {
		for i := range 12 {
			id := s.place("tok_ok", "book")
			time.Sleep(time.Duration(i*i) * time.Millisecond / 2) // spreads them over the saga; either end is right
			if _, err := s.Cancel(s.t.Context(), id); !httpapi.HasStatus(err, http.StatusConflict) {
				require.NoError(s.t, err)
			}
		}
	}},
	{"a refund keeps failing until it is repaired and replayed", func(s shop) {
		id := s.place("tok_refund_fails", "poster")
		stuck := s.traceWhen(id, func(t *trace.Trace) bool {
			return ours.OrderIn(t).Status == orders.Cancelling &&
				strings.Contains(strings.Join(t.Waiting, ""), "dead letter")
		})
		require.EqualValues(s.t, "compensating", ours.OrderIn(stuck).Steps.Payment)
		letter := reported[[]deadletters.Letter](s.t, s.on("dlq", "list")...)[0]
		require.Equal(s.t, 8, letter.Attempts)
		require.Contains(s.t, succeeds(s.t, s.on("trace", string(id))...),
			"orderflow --dir '"+s.Local.Dir+"' dlq replay "+letter.ID)
		require.Contains(s.t, succeeds(s.t, s.on("status")...), "billing has 1 dead letter. An operator must act")
		require.Contains(s.t, succeeds(s.t, s.on("dlq", "show", letter.ID)...), `"subject":"`+string(id))
		fails(s.t, 1, "--force", s.on("dlq", "discard", letter.ID)...)
		require.NoError(s.t, s.RepairRefunds(s.t.Context()))
		require.Equal(s.t, "Replayed 1 dead letter.\n", succeeds(s.t, s.on("dlq", "replay", letter.ID)...))
		s.ends(id, orders.Cancelled, "out_of_stock")
		require.Equal(s.t, "Replayed 0 dead letters.\n", succeeds(s.t, s.on("dlq", "replay", letter.ID)...))
		s.settled(id, 900, 900, receipt, cancellation)
	}},
	{"many buyers for the last units, locking shelves in both orders", func(s shop) {
		require.NoError(s.t, s.Supply(s.t.Context(), "rare", 100, 3))
		sent, err := load.Send(s.t.Context(), s.System, load.Plan{Runs: 24, Scenario: func(i int) *kit.Scenario {
			skus := [][]string{{"rare", "book", "mug"}, {"mug", "book", "rare"}}[i%2]
			return saga.Placing(saga.Request("tok_ok", skus...))
		}})
		require.NoError(s.t, err)
		s.passesAudit()
		const shipped = `SELECT count(*) FROM orders WHERE id = ANY ($1) AND status = 'shipped'`
		require.Equal(s.t, 3, testbed.Value[int](s.t, s.DB("orders"), shipped, sent.IDs))
	}},
	{"every event comes again, after the inboxes were pruned", func(s shop) {
		ids := []events.OrderID{s.place("tok_ok", "book"), s.place("tok_ok", "poster")}
		s.passesAudit()
		for _, id := range ids {
			s.traceWhen(id, (*trace.Trace).Settled)
		}
		before := get[fulfillment.Stock](s, "fulfillment", "/stock/book")
		for _, svc := range s.Topology().Services {
			testbed.Exec(s.t, s.DB(svc.Name), `DELETE FROM inbox`)
		}
		for _, id := range ids {
			_, err := s.Redeliver(s.t.Context(), string(id), "")
			require.NoError(s.t, err)
		}
		s.settled(ids[0], 1999, 0, receipt, dispatch)
		s.settled(ids[1], 900, 900, receipt, cancellation)
		require.Equal(s.t, before, get[fulfillment.Stock](s, "fulfillment", "/stock/book"))
	}},
}

func runScenarios(t *testing.T, style kit.Style, wiring serve.Wiring) {
	settings := quickRetries
	settings.Wiring = wiring
	s := open(t, testbed.Options{Styles: []kit.Style{style}, Settings: settings})
	for _, scenario := range scenarios {
		passed := t.Run(scenario.name, func(t *testing.T) {
			here := shop{s.Stack, t}
			scenario.run(here)
			here.passesAudit()
		})
		if !passed {
			return // the scenarios share a stack, so the rest would only fail too
		}
	}
	t.Run("the deadline passes while billing cannot record a charge", func(t *testing.T) {
		options := testbed.Options{Styles: []kit.Style{style}, Settings: settings, OrderDeadline: time.Second}
		s := shop{testbed.Start(t, options), t}
		allow := s.refuseWrites("billing", "payments")
		id := s.place("tok_ok", "book")
		s.ends(id, orders.Cancelled, "deadline")
		allow()
		s.traceWhen(id, (*trace.Trace).Settled)
		// On a busy machine the reversal may bar the charge rather than refund it.
		keptMoney := func(m gateway.Movement) bool { return m.AmountCents != m.RefundedCents }
		require.False(t, slices.ContainsFunc(get[[]gateway.Movement](s, "gateway", "/charges"), keptMoney))
		s.passesAudit()
	})
}

func TestScenarios(t *testing.T) {
	t.Parallel()
	t.Run("choreography", func(t *testing.T) { runScenarios(t, kit.Choreography, serve.Wiring{}) })
	t.Run("orchestration", func(t *testing.T) { runScenarios(t, kit.Orchestration, serve.Wiring{}) })
}
