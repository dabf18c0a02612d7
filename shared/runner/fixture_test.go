package runner_test

import (
	"context"
	"database/sql"
	"encoding/json/v2"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"orderflow/internal/testbed"
	"orderflow/shared/broker"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.NewTextHandler(&logged, nil)))
	testbed.Main(m)
}

// logged is all that the package's services have logged.
var logged log

type log struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *log) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *log) has(text string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Contains(l.text.String(), text)
}

type ping struct{ Name, Padding string }

func (ping) Type() string      { return "ping" }
func (p ping) Subject() string { return p.Name }

func (p ping) Validate() error {
	if p.Name == "invalid" {
		return events.Invalid("Name", "is invalid")
	}
	return nil
}

// pair is a sender and a receiver, in this process, on real servers. The receiver's handler is
// not idempotent: it adds a row for every run that commits.
type pair struct {
	*testing.T
	topology         service.Topology
	sender, receiver *sql.DB
	urls             [2]string
	amqpURL, listen  string
	store            chan service.Store
	retention        time.Duration
	// configure, if set, changes a service's configuration before it runs.
	configure func(*runner.Config)
	channel   *amqp.Channel
}

// newPair starts neither service. after, if set, runs in the handler after its write.
func newPair(t *testing.T, after func(ping) error) *pair {
	t.Parallel()
	p := &pair{
		T:         t,
		amqpURL:   testbed.Servers(t).Settings.AMQPURL[0],
		store:     make(chan service.Store, 1),
		retention: time.Hour,
		listen:    "127.0.0.1:0",
	}
	const migration = "-- +goose Up\nCREATE TABLE effects (name text, tx bigint DEFAULT txid_current());"
	effects := fstest.MapFS{"migrations/1_effects.sql": {Data: []byte(migration)}}
	p.topology = service.Topology{Exchange: testbed.Name(), Services: []service.Service{
		{Name: "sender", Migrations: effects, Triggers: []service.Trigger{service.When("the test", ping{})},
			Routes: func(_ *httpapi.Server, store service.Store) { p.store <- store }},
		{Name: "receiver", Migrations: effects, Handlers: []service.Handler{
			service.On("count", func(ctx context.Context, tx *service.Tx, e ping) error {
				_, err := tx.ExecContext(ctx, `INSERT INTO effects (name) VALUES ($1)`, e.Name)
				if err != nil || after == nil {
					return err
				}
				return after(e)
			}),
		}},
	}}
	p.urls[0], p.sender = testbed.Database(t, runner.Schemas(p.topology.Services[0])...)
	p.urls[1], p.receiver = testbed.Database(t, runner.Schemas(p.topology.Services[1])...)
	connection, err := amqp.Dial(p.amqpURL)
	require.NoError(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	p.channel, err = connection.Channel()
	require.NoError(t, err)
	return p
}

func (p *pair) run(i int, role runner.Role) (stop func()) {
	transport, err := broker.New([]string{p.amqpURL}, p.topology)
	require.NoError(p, err)
	config := runner.Config{
		HTTP: httpapi.Config{Listen: p.listen}, DatabaseURL: p.urls[i], Role: role,
		Topology: p.topology, Transport: transport, RetryBase: 2 * time.Millisecond, Retention: p.retention,
	}
	if p.configure != nil {
		p.configure(&config)
	}
	svc := p.topology.Services[i]
	return testbed.Background(p, func(ctx context.Context) error { return runner.Run(ctx, svc, config) })
}

func (p *pair) startSender() service.Store {
	p.run(0, runner.RoleAll)
	return <-p.store
}

func (p *pair) startReceiver() (stop func()) {
	stop = p.run(1, runner.RoleAll)
	testbed.Eventually(p, "the receiver consumes", func() bool { return p.queueState().Consumers > 0 })
	return stop
}

// handleWith replaces the receiver's handler.
func (p *pair) handleWith(handler service.Handler) { p.topology.Services[1].Handlers[0] = handler }

// readyz returns the status and the body of the probe at p.listen, or 0 if nothing answers.
func (p *pair) readyz() (int, string) {
	response, err := http.Get("http://" + p.listen + "/readyz")
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

func (p *pair) queue() string { return p.topology.Queue("receiver") }

func (p *pair) queueState() amqp.Queue {
	connection, err := amqp.Dial(testbed.Servers(p).Settings.AMQPURL[0])
	require.NoError(p, err)
	defer connection.Close()
	channel, err := connection.Channel()
	require.NoError(p, err)
	state, _ := channel.QueueDeclarePassive(p.queue(), true, false, false, false, nil) // empty if there is none
	return state
}

func (p *pair) emit(store service.Store, pings ...ping) {
	require.NoError(p, store.Transact(p.Context(), func(_ context.Context, tx *service.Tx) error {
		for _, e := range pings {
			tx.Emit(e)
		}
		return nil
	}))
}

// publish sends as a plain AMQP client would.
func (p *pair) publish(body []byte, headers amqp.Table) {
	message := amqp.Publishing{Body: body, Headers: headers}
	require.NoError(p, p.channel.Publish(p.topology.Exchange, "ping", false, false, message))
}

func envelope(id, name string) []byte {
	body, _ := json.Marshal(events.Wrap(id, "test", ping{Name: name}))
	return body
}

func (p *pair) awaitEffects(n int) {
	p.Helper()
	testbed.Until(p, p.receiver, `SELECT count(*) >= $1 FROM effects`, n)
	require.Equal(p, n, p.count(p.receiver, `effects`))
}

func (p *pair) count(db *sql.DB, rows string) int {
	return testbed.Value[int](p, db, `SELECT count(*) FROM `+rows)
}
