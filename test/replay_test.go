//go:build all

package test

import (
	"context"
	"encoding/json/v2"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"orderflow/internal/inspect/client"
	"orderflow/internal/memory"
	"orderflow/internal/serve"
	ours "orderflow/internal/shop"
	"orderflow/internal/stack/manifest"
	"orderflow/services/orders"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/stretchr/testify/require"

	"orderflow/internal/experiment/verify"
	"orderflow/internal/shop/saga"
	"orderflow/internal/testbed"
	"orderflow/kit"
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

// theatre is a saga's real runners, stores and gateway, which do nothing until they are told to.
type theatre struct {
	ours.Shop
	t      *testing.T
	queues map[string]byHand
	stores map[string]service.Store
	// playing is the move whose message is being handled, and answered what its real call has returned.
	playing  verify.Choice
	answered work.Answer
}

// scripted makes a handler's call as the move says: its answer goes on, is lost, or is one from earlier.
func (th *theatre) scripted(handler service.Handler) service.Handler {
	call := handler.Call
	if call == nil {
		return handler
	}
	handler.Call = func(ctx context.Context, rows any, e events.Event) (_ work.Answer, err error) {
		if th.playing.Verb == verify.Commit {
			return th.playing.Answer, nil
		}
		if th.answered, err = call(ctx, rows, e); th.playing.Verb == verify.Call {
			err = failure.AsPermanent(errors.New("lost")) // so that nothing tries again by itself
		}
		return th.answered, err
	}
	return handler
}

func newTheatre(t *testing.T, system *kit.System, style kit.Style) *theatre {
	th := &theatre{t: t, queues: map[string]byHand{}, stores: map[string]service.Store{}}
	parts, listening := map[string]manifest.Part{}, []string(nil)
	for _, name := range system.Declared(style).Names() {
		url, _ := testbed.Database(t)
		listening = append(listening, testbed.Address(t))
		parts[name] = manifest.Part{URLs: []string{"http://" + listening[len(listening)-1]}, DatabaseURL: url}
	}
	layout := system.Build(testbed.Name(), kit.Env{Style: style, Client: func(name string) httpapi.Client {
		return httpapi.Client{URL: parts[name].URLs[0]}
	}})
	for i, svc := range layout.Processes() {
		config := runner.Config{Topology: layout.Topology, DatabaseURL: parts[svc.Name].DatabaseURL}
		if config.HTTP = (httpapi.Config{Listen: listening[i], Sandbox: true}); layout.IsFake(svc.Name) {
			testbed.Background(t, func(ctx context.Context) error {
				return serve.RunFake(ctx, svc, config.HTTP, config.DatabaseURL)
			})
			continue
		}
		for i, handler := range svc.Handlers {
			svc.Handlers[i] = th.scripted(handler)
		}
		store := make(chan service.Store, 1)
		svc.Jobs, svc.Routes = nil, func(_ *httpapi.Server, s service.Store) { store <- s }
		th.queues[svc.Name] = make(byHand)
		config.Transport = th.queues[svc.Name]
		testbed.Background(t, func(ctx context.Context) error { return runner.Run(ctx, svc, config) })
		th.stores[svc.Name] = <-store
	}
	m := manifest.Manifest{Styles: map[kit.Style]map[string]manifest.Part{style: parts}}
	reach, err := client.Connect(m, system)
	require.NoError(t, err)
	t.Cleanup(reach.Close)
	th.Shop = ours.Own(reach.Systems[0])
	for _, address := range listening {
		testbed.Eventually(t, "it is ready",
			func() bool { _, err := tryFetch("http://" + address + "/readyz"); return err == nil })
	}
	return th
}

// reset empties the databases, and gives them the price and the stock that a scenario begins with.
func (th *theatre) reset(scenario *kit.Scenario) {
	for _, name := range th.Layout.Names() {
		testbed.Exec(th.t, th.DB(name), `DO $$ DECLARE name text; BEGIN
			FOR name IN SELECT table_name FROM information_schema.columns WHERE column_name = 'order_id' OR
				(table_name, column_name) = ('orders', 'id')
			LOOP EXECUTE format('DELETE FROM %I', name); END LOOP; END $$`)
	}
	given := memory.New(th.Spec, th.Style)
	require.NoError(th.t, given.Seed(scenario.Given))
	price, _ := given.World().Tables[orders.Shop](saga.Front).Prices.Get("book")
	shelf, _ := th.Saga.Stock.Shelves(given.World()).Get("book")
	testbed.Exec(th.t, th.DB(saga.Front), `UPDATE products SET price_cents = $1`, price)
	testbed.Exec(th.t, th.DB(th.Saga.Stock.Service), `UPDATE stock SET available = $1, supplied = $1`, shelf.Available)
}

func (th *theatre) play(c verify.Choice) {
	if c.Verb == verify.Request {
		require.NoError(th.t, th.stores[c.Service].Commit(th.t.Context(), c.Work), c.Name)
		return
	}
	body, _ := json.Marshal(events.Wrap(watermill.NewUUID(), "test", c.Event)) // a new id gets past the inbox
	msg := message.NewMessage("", body)
	th.playing, th.answered = c, nil
	th.queues[c.Service] <- msg
	if <-msg.Acked(); c.Verb != verify.Commit {
		require.Equal(th.t, c.Answer, th.answered, "the real gateway's answer in %s", c.Name)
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
		for _, style := range kit.Styles[:2] {
			t.Run(of.Name+" "+string(style), func(t *testing.T) {
				system, verbs := of.System(nil), map[verify.Verb]bool{}
				th, scenarios := newTheatre(t, system, style), system.ScenariosFor(kit.Verify)
				for seed := range 4 * len(scenarios) {
					setup := verify.Setup{System: system, Style: style, Scenario: scenarios[seed%len(scenarios)]}
					th.reset(setup.Scenario)
					p := wander(t, setup, uint64(seed))
					for _, c := range p.Past() {
						th.play(c)
						verbs[c.Verb] = true
					}
					var stored, modelled []saga.Facts
					require.NoError(t, th.ScanFacts(t.Context(), nil, func(f saga.Facts) error {
						stored = append(stored, essence(f))
						return nil
					}))
					for _, id := range p.Subjects {
						modelled = append(modelled, essence(of.Facts(p.World(id), id)))
					}
					require.Equal(t, modelled, stored, "seed %d: %s", seed, p.Link(p.Path()))
					broken, _, err := th.CheckOverall(t.Context(), system.Overall, nil)
					require.NoError(t, err)
					require.Empty(t, broken)
				}
				require.Len(t, verbs, 4, "every sort of move was replayed")
			})
		}
	}
}

// wander makes 30 random moves, and then all that are still bound to happen. It draws the verb first, since
// deliveries would otherwise crowd out the calls and their late commits.
func wander(t *testing.T, setup verify.Setup, seed uint64) *verify.Play {
	machine, err := verify.New(setup)
	require.NoError(t, err)
	random, p := rand.New(rand.NewPCG(seed, 0)), machine.Begin()
	for move := 0; ; move++ {
		choices := p.Choices()
		sure := slices.DeleteFunc(slices.Clone(choices), func(c verify.Choice) bool { return !c.Sure })
		if move >= 30 && len(sure) == 0 {
			return p
		}
		verb := []verify.Verb{verify.Deliver, verify.Call, verify.Commit, verify.Request}[random.IntN(4)]
		drawn := slices.DeleteFunc(slices.Clone(choices), func(c verify.Choice) bool { return c.Verb != verb })
		if len(sure) > 0 && (move >= 30 || len(drawn) == 0 || (verb != verify.Call && random.IntN(2) == 0)) {
			choices = sure
		} else if len(drawn) > 0 {
			choices = drawn
		}
		require.NoError(t, p.Choose(choices[random.IntN(len(choices))].Name))
	}
}
