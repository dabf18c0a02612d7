package test

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"orderflow/internal/experiment/stories"
	"orderflow/internal/inspect/audit"
	"orderflow/internal/inspect/client"
	"orderflow/internal/stack"
	"orderflow/internal/styles"
	"orderflow/internal/testbed"
	"orderflow/services/billing"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/postgres"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

// world is the real handlers, databases and gateway, with the test in place of the broker. It has
// no inbox, so the business keys alone must absorb every copy.
type world struct {
	*client.System
	*sql.DB  // the orders database, for its API
	t        require.TestingT
	services service.Topology
	api      *httpapi.Server
	emitted  []events.Event
}

var errCrash = errors.New("crashed before the commit")

func newWorld(t *testing.T, style styles.Style) *world {
	t.Parallel()
	parts := style.Parts()
	system := testbed.Start(t, stack.Options{Styles: []styles.Style{style}, Stopped: parts[:len(parts)-1]}).System
	w := &world{System: system, DB: system.DB("orders"), t: t, api: httpapi.New(httpapi.Config{})}
	w.services = style.Topology("", styles.Dependencies{
		Gateway:       billing.HTTPGateway{URL: system.Parts["gateway"].URLs[0]},
		OrderDeadline: time.Hour,
	})
	for _, svc := range w.services.Services {
		require.NoError(t, postgres.Migrate(t.Context(), system.Parts[svc.Name].DatabaseURL, runner.Schemas(svc)...))
	}
	w.services.Services[0].Routes(w.api, w)
	return w
}

func (w *world) Transact(_ context.Context, step service.Step) error {
	return w.commit("orders", step, false)
}

func (w *world) commit(name string, step service.Step, crash bool) error {
	var tx service.Tx
	err := postgres.InTx(context.Background(), w.System.DB(name), func(sqlTx *sql.Tx) error {
		tx.Querier = sqlTx
		if err := step(context.Background(), &tx); err != nil || !crash {
			return err
		}
		return errCrash
	})
	if err == nil {
		w.emitted = append(w.emitted, tx.Emitted...)
	}
	return err
}

func (w *world) post(path string, body orders.Request) {
	text, _ := json.Marshal(body)
	request := httptest.NewRequest(http.MethodPost, "http://localhost"+path, bytes.NewReader(text))
	request.Header.Set("Content-Type", "application/json")
	response := httptest.NewRecorder()
	w.api.ServeHTTP(response, request)
	require.Contains(w.t, []int{201, 202, 409}, response.Code, response.Body.String())
}

func (w *world) create(token string, skus ...string) events.OrderCreated {
	w.post("/orders", stories.Request(token, skus...))
	return w.take()[0].(events.OrderCreated)
}

func (w *world) take() []events.Event {
	taken := w.emitted
	w.emitted = nil
	return taken
}

func (w *world) prepare(svc service.Service, event events.Event) (service.Step, error) {
	handler, _ := svc.HandlerFor(event.Type())
	return handler.Prepare(context.Background(), w.System.DB(svc.Name), event)
}

// deliver runs one service's handler, and describes what it emitted.
func (w *world) deliver(name string, event events.Event) string {
	step, err := w.prepare(w.services.Services[slices.Index(w.Style.Parts(), name)], event)
	require.NoError(w.t, err)
	require.NoError(w.t, w.commit(name, step, false))
	var said []string
	for _, emitted := range w.take() {
		var data events.Cancellation
		text, _ := json.Marshal(emitted)
		require.NoError(w.t, errors.Join(emitted.Validate(), json.Unmarshal(text, &data)))
		said = append(said, fmt.Sprint(emitted.Type(), " ", data.Reason))
	}
	return cmp.Or(strings.Join(said, ", "), "nothing")
}

func TestEveryCellOfEachServicesTable(t *testing.T) {
	w := newWorld(t, styles.Choreography)
	type input func(events.OrderCreated) events.Event
	var (
		created   input = func(o events.OrderCreated) events.Event { return o }
		confirmed input = func(o events.OrderCreated) events.Event { return events.PaymentConfirmed{Order: o.Order} }
		declined  input = func(o events.OrderCreated) events.Event { return events.PaymentDeclined{About: o.About} }
		shipped   input = func(o events.OrderCreated) events.Event {
			return events.OrderShipped{Order: o.Order, ShipmentID: "s"}
		}
	)
	rejected := func(reason events.Reason) input {
		return func(o events.OrderCreated) events.Event {
			return events.FulfillmentRejected{Cancellation: events.Cancel(o.OrderID, reason)}
		}
	}
	cancel := func(reason events.Reason) input {
		return func(o events.OrderCreated) events.Event {
			return events.CancelRequested{Cancellation: events.Cancel(o.OrderID, reason)}
		}
	}
	const first, second = events.ReasonDeadline, events.ReasonCustomerRequest
	stepsOf := map[string][]input{ // forward, then backward
		"billing":     {created, rejected(second)},
		"fulfillment": {confirmed, cancel(second)},
	}
	for _, row := range []struct {
		service, token, sku string
		before              []input
		forward, backward   string
	}{
		{"billing", "tok_ok", "book", nil, "payment.confirmed ", "payment.voided customer_request"},
		{"billing", "tok_declined", "book", nil, "payment.declined ", "payment.voided customer_request"},
		{"billing", "tok_ok", "book", []input{created}, "nothing", "payment.refunded customer_request"},
		{"billing", "tok_declined", "book", []input{created}, "nothing", "payment.declined "},
		{"billing", "tok_ok", "book", []input{created, rejected(first)}, "nothing", "payment.refunded deadline"},
		{"billing", "tok_ok", "book", []input{rejected(first)}, "nothing", "payment.voided deadline"},
		{"fulfillment", "tok_ok", "book", nil, "order.shipped ", "fulfillment.rejected customer_request"},
		{"fulfillment", "tok_ok", "poster", nil,
			"fulfillment.rejected out_of_stock", "fulfillment.rejected customer_request"},
		{"fulfillment", "tok_ok", "book", []input{confirmed}, "nothing", "order.shipped "},
		{"fulfillment", "tok_ok", "poster", []input{confirmed}, "nothing", "fulfillment.rejected out_of_stock"},
		{"fulfillment", "tok_ok", "book", []input{cancel(first)}, "nothing", "fulfillment.rejected deadline"},
	} {
		steps := stepsOf[row.service]
		for i, want := range []string{row.forward, row.backward} {
			order := w.create(row.token, row.sku)
			for _, earlier := range row.before {
				w.deliver(row.service, earlier(order))
			}
			require.Equal(t, want, w.deliver(row.service, steps[i](order)),
				"%s, %s, %s, after %d", row.service, row.token, row.sku, len(row.before))
		}
	}

	for _, ending := range []input{shipped, declined} {
		order := w.create("tok_ok", "book")
		w.deliver("orders", ending(order))
		final, err := w.Order(t.Context(), order.OrderID)
		require.NoError(t, err)
		over := events.Cancel(order.OrderID, first)
		for _, late := range []events.Event{confirmed(order), declined(order), shipped(order), rejected(first)(order),
			events.PaymentRefunded{Cancellation: over}, events.PaymentVoided{Cancellation: over}} {
			require.Equal(t, "nothing", w.deliver("orders", late))
			still, _ := w.Order(t.Context(), order.OrderID)
			require.Equal(t, final, still, "a final status never moves")
		}
	}
}

func TestGuaranteesHoldInAnyOrderWithCopiesAndCrashes(t *testing.T) {
	t.Parallel()
	for _, style := range []styles.Style{styles.Choreography, styles.Orchestration} {
		t.Run(string(style), func(t *testing.T) {
			w := newWorld(t, style)
			rapid.Check(t, w.shuffledSaga)
			report, err := audit.Run(t.Context(), []*client.System{w.System}, nil)
			require.NoError(t, err)
			require.NoError(t, report.Err(), "%v", report.Violations)
			require.Positive(t, report.Shipped)
			require.Positive(t, report.Cancelled)
		})
	}
}

// shuffledSaga runs one order to its end. A handler's call and its commit are separate moves, so
// anything can happen between them.
func (w *world) shuffledSaga(t *rapid.T) {
	w.t = t
	tokens := []string{"tok_ok", "tok_declined", "tok_flaky", "tok_lost_reply", "tok_lost_refund_reply"}
	token := rapid.SampledFrom(tokens).Draw(t, "token")
	order := w.create(token, "mug", rapid.SampledFrom([]string{"book", "book", "poster"}).Draw(t, "sku"))
	w.emitted = []events.Event{order}

	var moves []func()
	mishaps := 6
	mishap := func(what string) bool {
		happens := mishaps > 0 && rapid.IntRange(0, 4).Draw(t, what) == 4
		if happens {
			mishaps--
		}
		return happens
	}
	var delivery func(service.Service, events.Event) func()
	delivery = func(svc service.Service, event events.Event) func() {
		return func() {
			step, err := w.prepare(svc, event)
			if err != nil || mishap("copy") {
				moves = append(moves, delivery(svc, event))
			}
			if err != nil {
				return
			}
			moves = append(moves, func() {
				if err := w.commit(svc.Name, step, mishap("crash")); err != nil {
					require.ErrorIs(t, err, errCrash)
					moves = append(moves, delivery(svc, event))
				}
			})
		}
	}
	if rapid.Bool().Draw(t, "cancels") {
		moves = append(moves, func() { w.post("/orders/"+string(order.OrderID)+"/cancel", orders.Request{}) })
	}
	if mishap("deadline") {
		moves = append(moves, func() {
			_, err := w.Exec(`UPDATE orders SET sweep_at = now() WHERE id = $1 AND sweep_at IS NOT NULL`, order.OrderID)
			require.NoError(t, errors.Join(err, w.services.Services[0].Jobs[0].Run(context.Background(), w)))
		})
	}
	var final orders.Status
	for {
		for _, event := range w.take() {
			for _, svc := range w.services.Subscribers(event.Type()) {
				moves = append(moves, delivery(svc, event))
			}
		}
		if len(moves) == 0 {
			break
		}
		next := rapid.IntRange(0, len(moves)-1).Draw(t, "move")
		move := moves[next]
		moves = slices.Delete(moves, next, next+1)
		move()

		now, err := w.Order(context.Background(), order.OrderID)
		require.NoError(t, err)
		if final != "" {
			require.Equal(t, final, now.Status, "a final status never moves")
		} else if now.Status.Final() {
			final = now.Status
		}
	}
	var kept, due int64
	const ledger = `SELECT amount_cents - refunded_cents FROM ledger WHERE order_id = $1`
	require.NoError(t, w.System.DB("gateway").QueryRow(ledger, order.OrderID).Scan(&kept))
	require.True(t, final.Final())
	if final == orders.Shipped {
		due = order.TotalCents
	}
	require.Equal(t, due, kept)
}
