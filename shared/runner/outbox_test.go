package runner_test

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"orderflow/internal/testbed"
	"orderflow/shared/events"
	"orderflow/shared/outbox"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

func TestRolledBackTransactionPublishesNothing(t *testing.T) {
	p := newPair(t, nil)
	store := p.startSender()
	p.startReceiver()
	testbed.Exec(t, p.sender, `ALTER TABLE effects ADD UNIQUE (name) DEFERRABLE INITIALLY DEFERRED`)
	require.ErrorContains(t, store.Transact(t.Context(), func(ctx context.Context, tx *service.Tx) error {
		tx.Emit(ping{Name: "fails at commit, after its outbox row is written"})
		_, err := tx.ExecContext(ctx, `INSERT INTO effects (name) VALUES ('twice'), ('twice')`)
		return err
	}), "duplicate key")
	require.ErrorContains(t, store.Transact(t.Context(), func(_ context.Context, tx *service.Tx) error {
		tx.Emit(ping{Name: "fails in the step"})
		return errors.New("the step refuses")
	}), "the step refuses")
	require.ErrorContains(t, store.Transact(t.Context(), func(_ context.Context, tx *service.Tx) error {
		tx.Emit(events.PaymentDeclined{})
		return nil
	}), "without declaring it")

	p.emit(store, ping{Name: "committed"})
	p.awaitEffects(1)
	stored := testbed.Value[string](t, p.sender, `SELECT string_agg(payload -> 'data' ->> 'Name', ',') FROM outbox`)
	require.Equal(t, "committed", stored)
}

func TestSubscriberThatNeverRanGetsItsEventsLater(t *testing.T) {
	p := newPair(t, nil)
	p.emit(p.startSender(), ping{Name: "early"})
	testbed.Until(t, p.sender, `SELECT published_at IS NOT NULL FROM outbox`)
	p.startReceiver()
	p.awaitEffects(1)
}

func TestForwarderAsAProcessOfItsOwn(t *testing.T) {
	p := newPair(t, nil)
	p.run(0, runner.RoleService)
	p.startReceiver()
	p.emit(<-p.store, ping{Name: "a"})
	require.Equal(t, 1, p.count(p.sender, `outbox WHERE published_at IS NULL`))
	p.run(0, runner.RoleForwarder)
	p.awaitEffects(1)
}

func TestOpenTransactionsHoldNothingBackAndALateCommitIsNotSkipped(t *testing.T) {
	p := newPair(t, nil)
	store := p.startSender()
	p.startReceiver()
	_, other := testbed.Database(t)
	elsewhere, err := other.Begin()
	require.NoError(t, err)
	defer elsewhere.Rollback()
	testbed.Exec(t, elsewhere, `SELECT txid_current()`)
	late, err := p.sender.Begin()
	require.NoError(t, err)
	event := events.Wrap("late", "test", ping{Name: "late"})
	require.NoError(t, outbox.Write(late, []events.Envelope[events.Event]{event}))

	p.emit(store, ping{Name: "prompt"})
	p.awaitEffects(1)
	require.NoError(t, late.Commit())
	p.awaitEffects(2)
}

func TestRowIsPublishedOnlyOnTheBrokersConfirm(t *testing.T) {
	p := newPair(t, nil)
	store := p.startSender()
	p.emit(store, ping{Name: "first"}, ping{Name: "second"})
	testbed.Until(t, p.sender, `SELECT bool_and(published_at IS NOT NULL) FROM outbox`)
	const policy = `{"max-length": 1, "overflow": "reject-publish"}`
	_, err := testbed.Servers(t).RabbitMQ.Control(t.Context(),
		"set_policy", p.queue(), "^"+regexp.QuoteMeta(p.queue())+"$", policy, "--apply-to", "queues")
	require.NoError(t, err)
	testbed.Eventually(t, "the full queue refuses", func() bool { // the limit is soft
		p.emit(store, ping{Name: "more"})
		return p.count(p.sender, `outbox WHERE failures > 0`) > 0
	})
	testbed.Until(t, p.sender, `
		SELECT max(failures) > $1 AND bool_and(attempts = 0 AND (failures > 0 OR published_at IS NOT NULL))
		FROM outbox`, outbox.MaxAttempts)
	require.Equal(t, p.queueState().Messages, p.count(p.sender, `outbox WHERE published_at IS NOT NULL`))

	p.startReceiver() // which makes room
	p.awaitEffects(p.count(p.sender, `outbox`))
}

func TestRowThatTheBrokerRejectsBlocksNoOther(t *testing.T) {
	p := newPair(t, nil)
	store := p.startSender()
	p.startReceiver()
	// A routing key longer than AMQP allows can never be sent.
	testbed.Exec(t, p.sender, `
		INSERT INTO outbox (event_id, aggregate, type, payload)
		VALUES ('bad', '', $1, '{}'), ('worse', '', '', '{}')`, strings.Repeat("x", 300))
	p.emit(store, ping{Name: "good"})
	p.awaitEffects(1)
	testbed.Until(t, p.sender, `SELECT count(*) = 2 FROM outbox WHERE dead_at IS NOT NULL`)
}

func TestLostTopologyIsRebuilt(t *testing.T) {
	for name, lose := range map[string]func(*pair) error{
		"queue":    func(p *pair) error { _, err := p.channel.QueueDelete(p.queue(), false, false, false); return err },
		"binding":  func(p *pair) error { return p.channel.QueueUnbind(p.queue(), "ping", p.topology.Exchange, nil) },
		"exchange": func(p *pair) error { return p.channel.ExchangeDelete(p.topology.Exchange, false, false) },
	} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t, nil)
			store := p.startSender()
			p.startReceiver()
			p.emit(store, ping{Name: "before"})
			p.awaitEffects(1)
			require.NoError(t, lose(p))
			p.emit(store, ping{Name: "after"})
			p.awaitEffects(2)
			require.Zero(t, p.count(p.receiver, `outbox`), "the end of a subscription is no message")
			require.Zero(t, p.count(p.sender, `outbox WHERE attempts > 0`))
		})
	}
}

func TestLossIsNoticedWhileAnotherQueueTakesTheMessage(t *testing.T) {
	p := newPair(t, nil)
	store := p.startSender()
	p.emit(store, ping{Name: "deleted with the queue"})
	testbed.Until(t, p.sender, `SELECT published_at IS NOT NULL FROM outbox`)
	bystander, err := p.channel.QueueDeclare("", false, true, true, false, nil)
	require.NoError(t, err)
	require.NoError(t, p.channel.QueueBind(bystander.Name, "ping", p.topology.Exchange, false, nil))

	_, err = p.channel.QueueDelete(p.queue(), false, false, false)
	require.NoError(t, err)
	p.emit(store, ping{Name: "straight after the queue went"})
	testbed.Until(t, p.sender, `SELECT count(published_at) = 2 FROM outbox`)
	p.startReceiver()
	p.awaitEffects(1)

	require.NoError(t, p.channel.QueueUnbind(p.queue(), "ping", p.topology.Exchange, nil))
	time.Sleep(time.Second) // the documented limit
	p.emit(store, ping{Name: "a second after the binding went"})
	p.awaitEffects(2)
}

// Under the race detector this also shows that reconnecting shares nothing unguarded.
func TestBrokerConnectionsThatBreakAreReplaced(t *testing.T) {
	p := newPair(t, nil)
	network := testbed.NewProxy(t, p.amqpURL)
	p.amqpURL = network.URL
	network.Refuse(true) // the first dial too
	store := p.startSender()
	p.run(1, runner.RoleAll)
	p.emit(store, ping{Name: "while refused"})
	for i, fault := range []func(){func() { network.Refuse(false) }, network.Cut, network.Cut, network.Silence} {
		fault()
		p.emit(store, ping{Name: "after"})
		p.awaitEffects(i + 2)
	}
	require.Zero(t, p.count(p.sender, `outbox WHERE attempts > 0`))
}

func TestSilentDatabaseConnectionsAreReplaced(t *testing.T) {
	p := newPair(t, nil)
	network := testbed.NewProxy(t, p.urls[1])
	p.urls[1] = network.URL
	p.startReceiver()
	p.publish(envelope("1", "before"), nil)
	p.awaitEffects(1)
	network.Silence()
	p.publish(envelope("2", "after"), nil)
	p.awaitEffects(2)
	require.Zero(t, p.count(p.receiver, `outbox WHERE attempts > 0`))
}
