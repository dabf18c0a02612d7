package runner_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"orderflow/internal/testbed"
	"orderflow/shared/httpapi"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

// wallet moves a cent from "bank" to the account that an input names.
type wallet struct{ Accounts service.Rows[string, int64] }

// afterLock holds a func() for each account whose test must stop a transaction there.
var afterLock sync.Map

func (w *wallet) Lock(ctx context.Context, tx service.Querier, inputs []service.Input) error {
	names := service.Subjects[string](inputs)
	if names[0] != "new" {
		names = append(names, "bank")
	}
	err := w.Accounts.Lock(ctx, tx, names, postgres.Column[int64],
		`SELECT name, cents FROM accounts WHERE name = ANY ($1) ORDER BY name FOR UPDATE`)
	if wait, ok := afterLock.Load(names[0]); ok {
		wait.(func())()
	}
	return err
}

func (w *wallet) Save(ctx context.Context, tx service.Querier) error {
	return errors.Join(
		w.Accounts.Insert(ctx, tx, postgres.Column[int64],
			`INSERT INTO accounts SELECT * FROM unnest($1::text[], $2::int[])`),
		w.Accounts.Update(ctx, tx, postgres.Column[int64], `
			UPDATE accounts SET cents = new.cents FROM unnest($1::text[], $2::int[]) AS new (name, cents)
			WHERE accounts.name = new.name`),
	)
}

func (w *wallet) add(name string, cents int64) {
	balance, _ := w.Accounts.Get(name)
	w.Accounts.Put(name, balance+cents)
}

func (w *wallet) pay(e ping) service.Outcome {
	switch e.Name {
	case "new":
		w.add(e.Name, 1)
		return service.Did("gave a cent")
	case "panics":
		panic("oh no")
	case "lies":
		w.add("bank", -1)
		return service.Ignored("nothing happened")
	case "strays":
		w.add("unlocked", 1)
	}
	if left, _ := w.Accounts.Get("bank"); left == 0 {
		return service.Ignored("the bank is empty")
	}
	w.add("bank", -1)
	w.add(e.Name, 1)
	return service.Did("paid a cent")
}

var paying = service.OnRequest("pay", func(w *wallet, e ping) (bool, service.Outcome) { return true, w.pay(e) })

// newWallets makes the receiver a wallet whose bank has 1000 cents.
func newWallets(t *testing.T) *pair {
	p := newPair(t, nil)
	const tables = "-- +goose Up\nCREATE TABLE accounts (name text PRIMARY KEY CHECK (name <> 'refused'), cents int);" +
		"INSERT INTO accounts VALUES ('bank', 1000);"
	p.topology.Services[1] = service.Service{
		Name: "receiver", Migrations: fstest.MapFS{"migrations/1_accounts.sql": {Data: []byte(tables)}},
		Handlers: []service.Handler{service.Rule("pay", (*wallet).pay)}, Triggers: []service.Trigger{paying.Trigger},
		Routes: func(_ *httpapi.Server, store service.Store) { p.store <- store },
	}
	p.urls[1], p.receiver = testbed.Database(t, runner.Schemas(p.topology.Services[1])...)
	return p
}

func (p *pair) startWallet() service.Store {
	p.startReceiver()
	return <-p.store
}

func TestRulesShareATransactionLoseNoUpdateAndABadOneFailsAlone(t *testing.T) {
	p := newWallets(t)
	p.startReceiver()() // only to declare the queue, in which the messages then wait
	<-p.store
	bad := []string{"panics", "lies", "strays", "refused"}
	for i := range 1500 {
		if i%200 == 7 && i/200 < len(bad) {
			p.publish(envelope(bad[i/200], bad[i/200]), nil)
		}
		p.publish(envelope(fmt.Sprint(i), fmt.Sprint("account", i%20)), nil)
	}
	testbed.Exec(t, p.receiver, `UPDATE accounts SET cents = 1501`)
	p.startWallet()
	p.startWallet()
	testbed.Until(t, p.receiver, `SELECT count(*) = 1500 FROM journal`)
	testbed.Until(t, p.receiver, `SELECT count(dead_at) = $1 FROM outbox`, len(bad))
	require.Equal(t, len(bad), p.count(p.receiver, `outbox WHERE attempts > 0`), "no other message spent an attempt")
	require.Equal(t, 20, p.count(p.receiver, `accounts WHERE cents = 75`))
	require.Equal(t, 1, testbed.Value[int](t, p.receiver, `SELECT cents FROM accounts WHERE name = 'bank'`))
	require.Less(t, testbed.Value[int](t, p.receiver, `SELECT count(DISTINCT xmin::text) FROM journal`), 1500)
	require.Equal(t, 1, p.count(p.receiver, `outbox WHERE last_error ~ 'did not ask for' AND attempts = `+
		fmt.Sprint(outbox.MaxAttempts)))
}

func TestTwoReplicasDecideARowThatNeitherFinds(t *testing.T) {
	p := newWallets(t)
	replicas := []service.Store{p.startWallet(), p.startWallet()}
	var locks atomic.Int64
	afterLock.Store("new", func() {
		locks.Add(1)
		testbed.Eventually(t, "both have looked", func() bool { return locks.Load() >= 2 })
	})
	all(t, 2, func(i int) error { _, err := paying.Do(t.Context(), replicas[i], ping{Name: "new"}); return err })
	require.Equal(t, 2, testbed.Value[int](t, p.receiver, `SELECT cents FROM accounts WHERE name = 'new'`))
	require.EqualValues(t, 3, locks.Load(), "the loser ran again")
}

func TestRequestIsNotRunAgainAfterALostCommitAnswer(t *testing.T) {
	p := newWallets(t)
	network := testbed.NewProxy(t, p.urls[1])
	p.urls[1] = network.URL
	store := p.startWallet()
	network.LoseCommitAnswer("unconfirmed")
	var unknown atomic.Int64
	all(t, 50, func(int) error {
		_, err := paying.Do(t.Context(), store, ping{Name: "unconfirmed"})
		if errors.Is(err, postgres.ErrOutcomeUnknown) {
			unknown.Add(1)
			return nil
		}
		return err
	})
	require.Positive(t, unknown.Load())
	require.Equal(t, 50, testbed.Value[int](t, p.receiver, `SELECT cents FROM accounts WHERE name = 'unconfirmed'`))
}

func TestColumnsTypeChangesUnderARunningService(t *testing.T) {
	p := newWallets(t)
	store := p.startWallet()
	for i, kind := range []string{"int", "bigint", "numeric"} {
		testbed.Exec(t, p.receiver, `ALTER TABLE accounts ALTER cents TYPE `+kind)
		p.publish(envelope(kind, "a"), nil)
		_, err := paying.Do(t.Context(), store, ping{Name: "a"})
		require.NoError(t, err)
		testbed.Until(t, p.receiver, `SELECT cents = $1 FROM accounts WHERE name = 'a'`, 2*i+2)
	}
	require.Zero(t, p.count(p.receiver, `outbox`))
}
