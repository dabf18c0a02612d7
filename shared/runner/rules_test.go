package runner_test

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"orderflow/internal/testbed"
	"orderflow/shared/httpapi"
	"orderflow/shared/postgres"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

// wallet moves a cent from "bank" to the account that an input names.
type wallet struct {
	Accounts service.Rows[string, int64] `table:"accounts" subject:"name" column:"cents"`
}

// bank is not locked for the account "new", so that two replicas can both find that one missing.
func bank(_ *wallet, e ping) []string {
	if e.Name == "new" {
		return nil
	}
	return []string{"bank"}
}

// afterLock holds a func() for each account whose test must stop a transaction there.
var afterLock sync.Map

func (w *wallet) add(name string, cents int64) {
	balance, _ := w.Accounts.Get(name)
	w.Accounts.Put(name, balance+cents)
}

func (w *wallet) pay(e ping) service.Outcome {
	if wait, ok := afterLock.Load(e.Name); ok {
		wait.(func())()
	}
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

var paying = service.When("pay").
	Rule(func(w *wallet, e ping) (bool, service.Outcome) { return true, w.pay(e) }).Locks[int64](bank)

// newWallets makes the receiver a wallet whose bank has 1000 cents.
func newWallets(t *testing.T) *pair {
	p := newPair(t, nil)
	const tables = "-- +goose Up\nCREATE TABLE accounts (name text PRIMARY KEY CHECK (name <> 'refused'), cents int);" +
		"INSERT INTO accounts VALUES ('bank', 1000);"
	p.topology.Services[1] = service.Service{
		Name: "receiver", Migrations: fstest.MapFS{"migrations/1_accounts.sql": {Data: []byte(tables)}},
		Handlers: []service.Handler{service.Rule("pay", (*wallet).pay).Locks[int64](bank)},
		Triggers: []service.Trigger{paying.Trigger},
		Routes:   func(_ *httpapi.Server, store service.Store) { p.store <- store },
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
	_, inMemory := p.topology.Services[1].Handlers[0].Try(t.Context(), &wallet{}, ping{Name: "strays"})
	const want = `pay: used the key "unlocked" of accounts without declaring it; add it to the rule's Locks[int64]`
	require.EqualError(t, inMemory, want)
	require.Equal(t, want,
		testbed.Value[string](t, p.receiver, `SELECT last_error FROM outbox WHERE event_id = 'strays'`))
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
