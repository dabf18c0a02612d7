package runner_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/stretchr/testify/require"

	"orderflow/internal/testbed"
	"orderflow/shared/broker"
	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

func TestBackoffStartsAgainAfterAnOutageOrAReplay(t *testing.T) {
	t.Parallel()
	_, db := testbed.Database(t, outbox.Schema)
	box := outbox.New(db, "queue", outbox.Retry{Base: time.Second})
	var next time.Duration
	box.Failed = func(f outbox.Failure) { next = f.RetryIn }
	fail := func(times int, cause error) time.Duration {
		for range times {
			require.NoError(t, box.Park(events.Head{ID: "1"}, []byte("body"), cause))
		}
		return next
	}
	refused := errors.New("refused")
	outage, later := failure.AsOutage(refused), failure.AsLater(refused, 0)
	require.Greater(t, fail(12, outage), 2*time.Second)
	require.LessOrEqual(t, fail(1, later), time.Second)
	require.Greater(t, fail(5, later), 16*time.Second)
	require.Greater(t, fail(outbox.MaxAttempts, refused), time.Minute)
	_, err := outbox.Replay(t.Context(), db, 0)
	require.NoError(t, err)
	require.LessOrEqual(t, fail(1, later), time.Second)
	for range 6 {
		fail(1, refused)
		fail(1, outage)
	}
	require.Greater(t, fail(1, refused), 30*time.Second, "outages in between do not hurry the attempts")
}

func TestRequestsHaveConnectionsWhileHandlersHoldAllTheirs(t *testing.T) {
	var holding atomic.Int64
	release := make(chan struct{})
	p := newPair(t, func(ping) error { holding.Add(1); <-release; return nil })
	p.topology.Services[1].Routes = p.topology.Services[0].Routes
	p.startReceiver()
	defer close(release)
	for i := range 40 {
		p.publish(envelope(fmt.Sprint(i), "a"), nil)
	}
	testbed.Eventually(t, "the pool is used up", func() bool { return holding.Load() == postgres.PoolSize })
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second) // before the server ends the idle transactions
	defer cancel()
	store := <-p.store
	_, err := store.ExecContext(ctx, `SELECT 1`)
	require.NoError(t, err)
	require.NoError(t, store.Transact(ctx, func(context.Context, *service.Tx) error { return nil }))
}

func TestMigrationBehindABackupLetsQueriesThrough(t *testing.T) {
	t.Parallel()
	files := fstest.MapFS{"migrations/1_a.sql": {Data: []byte("-- +goose Up\nCREATE TABLE busy (a int);")}}
	schema := postgres.Schema{Owner: "behind_a_backup", Files: files}
	url, db := testbed.Database(t, schema)
	backup, err := db.Begin()
	require.NoError(t, err)
	defer backup.Rollback()
	testbed.Exec(t, backup, `LOCK busy IN ACCESS SHARE MODE`)
	files["migrations/2_b.sql"] = &fstest.MapFile{Data: []byte("-- +goose Up\nALTER TABLE busy ADD b int;")}
	migrated := make(chan error, 1)
	go func() { migrated <- postgres.Migrate(t.Context(), url, schema) }()

	testbed.Until(t, db, `SELECT EXISTS (SELECT FROM pg_locks WHERE relation = 'busy'::regclass AND NOT granted)`)
	testbed.Exec(t, db, `SET LOCAL statement_timeout = '20s'; SELECT FROM busy`)
	testbed.Eventually(t, "it is logged", func() bool { return logged.has("schema=behind_a_backup") })
	require.NoError(t, backup.Rollback())
	require.NoError(t, <-migrated)
	testbed.Exec(t, db, `SELECT b FROM busy`)
}

func TestFailingJobKeepsItsIntervalAndIsReported(t *testing.T) {
	p := newPair(t, nil)
	const every = 700 * time.Millisecond
	runs := make(chan time.Time, 1000)
	p.topology.Services[0].Jobs = []service.Job{{Name: "tidy up", Every: every,
		Run: func(context.Context, service.Store) error {
			runs <- time.Now()
			return errors.New("a customer's name")
		}}}
	p.listen = testbed.Address(t)
	p.startSender()
	first, second := <-runs, <-runs
	require.GreaterOrEqual(t, second.Sub(first), every)
	_, answer := p.readyz()
	require.Contains(t, answer, `"failed_jobs":[{"name":"tidy up"}]`, "the error is for those with the admin token")
}

// unreliable is a transport whose subscriptions fail until the test hands over a channel.
type unreliable struct {
	runner.Transport
	next chan chan *message.Message
}

func (u unreliable) Subscriber() message.Subscriber { return u }
func (unreliable) Connected() bool                  { return true }
func (unreliable) Close() error                     { return nil }

func (u unreliable) Subscribe(context.Context, string) (<-chan *message.Message, error) {
	select {
	case messages := <-u.next:
		return messages, nil
	default:
		return nil, errors.New("the broker is down")
	}
}

func TestRunnerSubscribesAgainAndIsNotReadyMeanwhile(t *testing.T) {
	p := newPair(t, nil)
	next := make(chan chan *message.Message, 1)
	p.configure = func(c *runner.Config) { c.Transport = unreliable{c.Transport, next} }
	p.listen = testbed.Address(t)
	p.run(1, runner.RoleAll)
	for i := range 2 {
		testbed.Eventually(t, "only the subscription is missing", func() bool {
			status, answer := p.readyz()
			return status == http.StatusServiceUnavailable && strings.Contains(answer, `"database":true`)
		})
		messages := make(chan *message.Message, 1)
		messages <- message.NewMessage("", envelope(fmt.Sprint(i), "a"))
		next <- messages
		p.awaitEffects(i + 1)
		status, _ := p.readyz()
		require.Equal(t, http.StatusOK, status)
		close(messages)
	}
}

func TestRunReturnsAComponentsFailureThoughShutdownOverruns(t *testing.T) {
	p := newPair(t, nil)
	running, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	svc := p.topology.Services[0]
	svc.Jobs = []service.Job{{Name: "hang", Every: time.Millisecond,
		Run: func(context.Context, service.Store) error { close(running); <-release; return nil }}}
	transport, err := broker.New([]string{p.amqpURL}, p.topology)
	require.NoError(t, err)
	config := runner.Config{DatabaseURL: p.urls[0], Topology: p.topology, Transport: transport}
	config.Relay = func(context.Context, *outbox.Outbox) (message.Subscriber, error) {
		return failingLate{after: running}, nil
	}
	require.ErrorContains(t, runner.Run(t.Context(), svc, config), "the relay has failed")
}

type failingLate struct {
	unreliable
	after chan struct{}
}

func (f failingLate) Subscribe(context.Context, string) (<-chan *message.Message, error) {
	<-f.after
	return nil, errors.New("the relay has failed")
}

func TestEveryNameThatIsAcceptedWorks(t *testing.T) {
	for _, name := range []string{"bank-a", "1st.Bank", "Inbox", `Bücher'";--`, strings.Repeat("é", 110)} {
		t.Run(name[:5], func(t *testing.T) {
			p := newPair(t, nil)
			p.topology.Services[1].Name = name
			p.urls[1], p.receiver = testbed.Database(t)
			store := p.startSender()
			for i := range 2 { // the second start finds its record of migrations
				stop := p.run(1, runner.RoleAll)
				p.emit(store, ping{Name: "a"})
				p.awaitEffects(i + 1)
				stop()
			}
		})
	}
}
