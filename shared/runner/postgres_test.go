package runner_test

import (
	"context"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"orderflow/internal/testbed"
	"orderflow/services/orders"
	"orderflow/shared/broker"
	"orderflow/shared/failure"
	"orderflow/shared/httpapi"
	"orderflow/shared/inbox"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

func TestReplicasMigrateTogether(t *testing.T) {
	t.Parallel()
	url, db := testbed.Database(t)
	var replicas errgroup.Group
	for range 4 {
		replicas.Go(func() error { return postgres.Migrate(t.Context(), url, runner.Schemas(orders.Service(0))...) })
	}
	require.NoError(t, replicas.Wait())
	require.Equal(t, 3, testbed.Value[int](t, db, `SELECT count(*) FROM products`))
}

// released is a schema as far as a release had it.
func released(t *testing.T, schema postgres.Schema, names ...string) postgres.Schema {
	files := fstest.MapFS{}
	for _, name := range names {
		text, err := fs.ReadFile(schema.Files, "migrations/"+name)
		require.NoError(t, err)
		files["migrations/"+name] = &fstest.MapFile{Data: text}
	}
	return postgres.Schema{Owner: schema.Owner, Files: files}
}

// The second release had an inbox row for each name that a handler had had.
func TestInboxOfFormat2IsMerged(t *testing.T) {
	p := newPair(t, nil)
	p.urls[1], p.receiver = testbed.Database(t, released(t, inbox.Schema, "001_inbox.sql", "002_source.sql"))
	testbed.Exec(t, p.receiver, `
		INSERT INTO inbox (event_id, handler, source, duplicates, handled_at) VALUES
			('1', 'first', 'test', 1, now() - interval '1 min'), ('1', 'second', 'test', 2, now()),
			('1', 'first', 'elsewhere', 0, now()), ('2', 'first', 'test', 5, now())`)
	p.startReceiver()
	p.publish(envelope("1", "seen"), nil)
	testbed.Until(t, p.receiver, `
		SELECT string_agg(concat(event_id, source, duplicates), ' ' ORDER BY event_id, source)
			= '1elsewhere0 1test4 2test5' AND min(handled_at) = max(handled_at) FROM inbox`)
	require.Zero(t, p.count(p.receiver, `effects`))
}

// What the first release stored: inbox rows with no source, and a delivery of the postgres transport.
func TestTablesOfFormat1OpenWhole(t *testing.T) {
	p := newPair(t, nil)
	p.urls[1], p.receiver = testbed.Database(t,
		released(t, outbox.Schema, "001_outbox.sql", "002_owner.sql"), released(t, inbox.Schema, "001_inbox.sql"))
	testbed.Exec(t, p.receiver, `INSERT INTO inbox (event_id, handler) VALUES ('seen', 'count')`)
	testbed.Exec(t, p.receiver, `
		WITH sent AS (
			INSERT INTO outbox (event_id, aggregate, type, payload, published_at)
			VALUES ('undelivered', 'a', 'ping', $1, now()) RETURNING seq)
		INSERT INTO outbox_deliveries (queue, seq) SELECT 'receiver', seq FROM sent`,
		string(envelope("undelivered", "a")))
	p.startReceiver()
	p.publish(envelope("seen", "b"), nil)
	testbed.Until(t, p.receiver, `SELECT duplicates = 1 FROM inbox WHERE event_id = 'seen'`)
	p.awaitEffects(1)
}

func TestSequenceBehindItsRowsCatchesUp(t *testing.T) {
	p := newPair(t, nil)
	store := p.startSender()
	p.emit(store, ping{Name: "a"}, ping{Name: "b"}, ping{Name: "c"})
	testbed.Exec(t, p.sender, `ALTER TABLE outbox ALTER seq RESTART`)
	err := store.Transact(t.Context(),
		func(_ context.Context, tx *service.Tx) error { tx.Emit(ping{Name: "d"}); return nil })
	require.Equal(t, failure.Outage, failure.KindOf(err), "the one request that meets it is told to try again")
	p.emit(store, ping{Name: "d"})
}

func TestMistakesInADeclarationAreRefusedAtStart(t *testing.T) {
	nothing := func(context.Context, *service.Tx, ping) error { return nil }
	for want, svc := range map[string]service.Service{
		"a and b both handle ping": {Handlers: []service.Handler{service.On("a", nothing), service.On("b", nothing)}},
		"needs a name":             {Handlers: []service.Handler{service.On("", nothing)}},
		"make each Handler with":   {Handlers: []service.Handler{{Name: "by hand"}}},
		"an Every longer": {Jobs: []service.Job{
			{Name: "spins", Run: func(context.Context, service.Store) error { return nil }},
		}},
		"must be an exported service.Rows": {Handlers: []service.Handler{
			service.Rule("a", func(*leaky, ping) service.Outcome { return service.Outcome{} })}},
	} {
		svc.Name = "s"
		topology := service.Topology{Exchange: "x", Services: []service.Service{svc}}
		require.ErrorContains(t, runner.Run(t.Context(), svc, runner.Config{Topology: topology}), want)
	}
	for want, topology := range map[string]service.Topology{
		"RabbitMQ reserves": {Exchange: "amq.x", Services: []service.Service{{Name: "s"}}},
		"longer than 240": {
			Exchange: strings.Repeat("x", 99), Services: []service.Service{{Name: strings.Repeat("é", 99)}},
		},
		"printable": {Exchange: "x", Services: []service.Service{{Name: "s"}, {Name: "a\x00"}}},
	} {
		require.ErrorContains(t, runner.Run(t.Context(), topology.Services[0], runner.Config{Topology: topology}), want)
	}
	require.ErrorContains(t, runner.Run(t.Context(), service.Service{Name: "s"}, runner.Config{}), "does not list")
}

type leaky struct{ Balances map[string]int }

func TestSecondServiceOnOneDatabaseIsRefused(t *testing.T) {
	p := newPair(t, nil)
	p.startReceiver()
	transport, err := broker.New([]string{p.amqpURL}, p.topology)
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), testbed.Timeout)
	defer cancel()
	require.ErrorContains(t, runner.Run(ctx, p.topology.Services[0], runner.Config{
		HTTP: httpapi.Config{Listen: "127.0.0.1:0"}, DatabaseURL: p.urls[1], Topology: p.topology, Transport: transport,
	}), "this database belongs to receiver")
}
