package test

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/stretchr/testify/require"

	"orderflow/examples/checkout/payments"
	"orderflow/internal/experiment/verify"
	"orderflow/internal/gateway"
	"orderflow/internal/saga"
	"orderflow/internal/testbed"
	"orderflow/services/billing"
	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/httpapi"
	"orderflow/shared/reconnect"
	"orderflow/shared/runner"
	"orderflow/shared/service"
	"orderflow/shared/work"
)

// byHand is a transport that delivers only what the test hands it.
type byHand chan *message.Message

func (h byHand) Publisher() message.Publisher                     { return h }
func (h byHand) Publish(string, ...*message.Message) error        { return nil }
func (h byHand) Close() error                                     { return nil }
func (h byHand) Connected() bool                                  { return true }
func (h byHand) Depths(context.Context) (map[string]int64, error) { return nil, nil }
func (h byHand) Subscriber() message.Subscriber {
	return reconnect.Subscriber("deliver", func(ctx context.Context, _ string, out chan<- *message.Message) error {
		for {
			select {
			case msg := <-h:
				out <- msg
			case <-ctx.Done():
				return nil
			}
		}
	})
}

// openCall is a call that the gateway has answered, and whose handler waits to hear so.
type openCall struct {
	status billing.Status
	fate   chan error
	msg    *message.Message
}

// theatre is a saga's real runners, stores and gateway, which do nothing until they are told to.
type theatre struct {
	t        *testing.T
	queues   map[string]byHand
	stores   map[string]service.Store
	dbs      map[string]*sql.DB
	answered chan openCall
	open     map[string][]openCall
}

func newTheatre(t *testing.T, of *saga.Saga, style saga.Style) *theatre {
	th := &theatre{t, map[string]byHand{}, map[string]service.Store{}, map[string]*sql.DB{}, make(chan openCall), nil}
	sandbox := gateway.Config{HTTP: httpapi.Config{Listen: testbed.Address(t), Sandbox: true}}
	sandbox.DatabaseURL, th.dbs[saga.Gateway] = testbed.Database(t)
	testbed.Background(t, func(ctx context.Context) error { return gateway.Run(ctx, sandbox) })
	topology := of.Topology(style, testbed.Name(), saga.Dependencies{
		Gateway: payments.HTTPProcessor{HTTPGateway: billing.HTTPGateway{URL: "http://" + sandbox.HTTP.Listen}},
	})
	listening := []string{sandbox.HTTP.Listen}
	for _, svc := range topology.Services {
		for i, handler := range svc.Handlers {
			if call := handler.Call; call != nil {
				svc.Handlers[i].Call = func(ctx context.Context, rows any, e events.Event) (work.Answer, error) {
					answer, err := call(ctx, rows, e)
					if answer == (billing.Answer{}) && err == nil { // the gateway was not asked
						return answer, nil
					}
					open := openCall{status: answer.(billing.Answer).Status, fate: make(chan error)}
					th.answered <- open
					return answer, cmp.Or(<-open.fate, err)
				}
			}
		}
		store := make(chan service.Store, 1)
		svc.Jobs, svc.Routes = nil, func(_ *httpapi.Server, s service.Store) { store <- s }
		th.queues[svc.Name] = make(byHand)
		config := runner.Config{Topology: topology, Transport: th.queues[svc.Name]}
		config.DatabaseURL, th.dbs[svc.Name] = testbed.Database(t)
		config.HTTP.Listen = testbed.Address(t)
		testbed.Background(t, func(ctx context.Context) error { return runner.Run(ctx, svc, config) })
		th.stores[svc.Name], listening = <-store, append(listening, config.HTTP.Listen)
	}
	for _, address := range listening {
		testbed.Eventually(t, "it is ready",
			func() bool { _, err := tryFetch("http://" + address + "/readyz"); return err == nil })
	}
	return th
}

func (th *theatre) reset(of *saga.Saga, scenario saga.Scenario) {
	for _, db := range th.dbs {
		testbed.Exec(th.t, db, `DO $$ DECLARE name text; BEGIN
			FOR name IN SELECT table_name FROM information_schema.columns WHERE column_name = 'order_id' OR
				(table_name, column_name) = ('orders', 'id')
			LOOP EXECUTE format('DELETE FROM %I', name); END LOOP; END $$`)
	}
	testbed.Exec(th.t, th.dbs[saga.Front], `UPDATE products SET price_cents = $1`, scenario.PriceCents)
	testbed.Exec(th.t, th.dbs[of.Stockroom], `UPDATE stock SET available = $1, supplied = $1`, scenario.Stock)
	th.open = map[string][]openCall{}
}

func (th *theatre) play(c verify.Choice) {
	verb, name, _ := strings.Cut(c.Name, ":")
	switch verb {
	case "request":
		require.NoError(th.t, th.stores[c.Service].Commit(th.t.Context(), c.Work), c.Name)
	case "deliver":
		body, _ := json.Marshal(events.Wrap(watermill.NewUUID(), "test", c.Event)) // a new id gets past the inbox
		msg := message.NewMessage("", body)
		th.queues[c.Service] <- msg
		select {
		case call := <-th.answered:
			call.msg = msg
			name = fmt.Sprint(name, ":", call.status)
			th.open[name] = append(th.open[name], call)
			require.True(th.t, c.Calls, c.Name)
		case <-msg.Acked():
			require.False(th.t, c.Calls, c.Name)
		}
	default:
		require.NotEmpty(th.t, th.open[name], "the real gateway gave another answer than %s", c.Name)
		call := th.open[name][0]
		th.open[name] = th.open[name][1:]
		if verb == "lose" {
			call.fate <- failure.AsPermanent(errors.New("lost")) // so that nothing tries again by itself
		}
		close(call.fate)
		<-call.msg.Acked()
	}
}

// essence leaves out the times, since the model's clock stands still.
func essence(f saga.Facts) saga.Facts {
	f.Order.CreatedAt, f.Order.FinishedAt = time.Time{}, nil
	return f
}

func TestExplorersPathsEndTheSameOnRealRunnersAndStores(t *testing.T) {
	t.Parallel()
	for _, of := range saga.All {
		for _, style := range saga.Styles[:2] {
			t.Run(of.Name+" "+string(style), func(t *testing.T) {
				th := newTheatre(t, of, style)
				for seed := range 4 * len(of.Model.Scenarios) {
					scenario := of.Model.Scenarios[seed%len(of.Model.Scenarios)]
					th.reset(of, scenario)
					p := wander(t, verify.Setup{Saga: of, Style: style, Scenario: scenario}, uint64(seed))
					for _, c := range p.Past() {
						th.play(c)
					}
					db := func(part string) *sql.DB { return th.dbs[part] }
					var stored, modelled []saga.Facts
					require.NoError(t, of.Scan(t.Context(), style, db, nil, func(f saga.Facts) error {
						stored = append(stored, essence(f))
						return nil
					}))
					for _, f := range p.Facts() {
						modelled = append(modelled, essence(f))
					}
					require.Equal(t, modelled, stored, "seed %d: %s", seed, p.Link(p.Path()))
					shelves, err := of.Shelves(t.Context(), db)
					require.NoError(t, err)
					for _, shelf := range shelves {
						shelf.Judge(func(_ saga.Kind, format string, args ...any) { t.Errorf(format, args...) })
					}
				}
			})
		}
	}
}

// wander makes 30 random moves, two in three of them ones that are bound to happen, and then all that still are.
func wander(t *testing.T, setup verify.Setup, seed uint64) *verify.Play {
	random, p := rand.New(rand.NewPCG(seed, 0)), verify.New(setup).Begin()
	for move := 0; ; move++ {
		choices := p.Choices()
		sure := slices.DeleteFunc(slices.Clone(choices), func(c verify.Choice) bool { return !c.Sure })
		if move >= 30 && (len(sure) == 0 || move > 60) && !slices.ContainsFunc(sure, isCommit) {
			return p
		}
		if len(sure) > 0 && (move >= 30 || random.IntN(3) > 0) {
			choices = sure
		}
		require.NoError(t, p.Choose(choices[random.IntN(len(choices))].Name))
	}
}

func isCommit(c verify.Choice) bool { return c.Verb == "commit" }
