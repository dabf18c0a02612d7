package runner_test

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"orderflow/internal/testbed"
	"orderflow/shared/failure"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

func all(t *testing.T, n int, do func(i int) error) {
	var together errgroup.Group
	for i := range n {
		together.Go(func() error { return do(i) })
	}
	require.NoError(t, together.Wait())
}

func TestPlainTransactionsBehaveAsDatabaseSQLDoes(t *testing.T) {
	p := newPair(t, nil)
	store := p.startSender()
	testbed.Exec(t, p.sender, `CREATE TABLE purse AS SELECT 100 AS cents`)
	all(t, 250, func(i int) error {
		return store.Transact(t.Context(), func(ctx context.Context, tx *service.Tx) error {
			var leaked string
			var cents int
			if err := errors.Join(
				tx.QueryRowContext(ctx, `SELECT coalesce(current_setting('app.tenant', true), '')`).Scan(&leaked),
				tx.QueryRowContext(ctx,
					`SELECT cents FROM purse, set_config('app.tenant', $1, true) FOR UPDATE OF purse`,
					fmt.Sprint(i)).Scan(
					&cents,
				),
			); err != nil || leaked != "" {
				return fmt.Errorf("saw the setting %q: %w", leaked, err)
			}
			if cents == 0 {
				return nil
			}
			_, err := tx.ExecContext(ctx, fmt.Sprintf( // slow, and two statements, as lib/pq allows
				`UPDATE purse SET cents = %d; INSERT INTO effects (name) SELECT 'paid' FROM pg_sleep(0.02)`, cents-1))
			return err
		})
	})
	require.Equal(t, 100, testbed.Value[int](t, p.sender, `SELECT count(DISTINCT tx) FROM effects`))
	require.Zero(t, testbed.Value[int](t, p.sender, `SELECT cents FROM purse`))
}

func TestAnErrorMeansNotCommittedOrSaysThatItIsUnknown(t *testing.T) {
	p := newPair(t, nil)
	network := testbed.NewProxy(t, p.urls[0])
	p.urls[0] = network.URL
	store := p.startSender()
	var runs atomic.Int64
	insert := func(name string, then func()) func(context.Context, *service.Tx) error {
		return func(ctx context.Context, tx *service.Tx) error {
			runs.Add(1)
			_, err := tx.ExecContext(ctx, `INSERT INTO effects (name) VALUES ($1)`, name)
			then()
			return err
		}
	}
	ctx, hangUp := context.WithCancel(t.Context())
	err := store.Transact(ctx, insert("abandoned", hangUp))
	require.ErrorIs(t, err, context.Canceled)
	require.Zero(t, p.count(p.sender, `effects`))

	network.LoseCommitAnswer("unconfirmed")
	require.ErrorIs(t, store.Transact(t.Context(), insert("unconfirmed", func() {})), postgres.ErrOutcomeUnknown)
	require.Equal(t, 1, p.count(p.sender, `effects`))
	require.EqualValues(t, 2, runs.Load(), "neither ran again")
}

func TestInvalidEventIsRefusedByItsSender(t *testing.T) {
	p := newPair(t, nil)
	store := p.startSender()
	for want, bad := range map[string]ping{
		"subject is required": {}, "is invalid": {Name: "invalid"}, "the limit is": {"a", strings.Repeat("x", 1<<18)},
	} {
		emit := func(_ context.Context, tx *service.Tx) error { tx.Emit(bad); return nil }
		require.ErrorContains(t, store.Transact(t.Context(), emit), want)
	}
	require.Zero(t, p.count(p.sender, `outbox`))
}

func TestHandlersOwnBugIsNoOutage(t *testing.T) {
	p := newPair(t, nil)
	p.topology.Services[1].Handlers[0] = service.On("count", func(ctx context.Context, tx *service.Tx, e ping) error {
		if e.Name == "truncated" {
			return json.Unmarshal([]byte(`{"a":`), &e) // its error wraps io.ErrUnexpectedEOF, as a broken socket's does
		}
		_, _ = tx.ExecContext(ctx, `SELECT 1 / 0`)
		_, err := tx.ExecContext(ctx, `SELECT 1`) // in a transaction that has failed
		return err
	})
	p.startReceiver()
	p.publish(envelope("1", "truncated"), nil)
	p.publish(envelope("2", "swallowed"), nil)
	testbed.Until(t, p.receiver, `SELECT count(dead_at) = 2 FROM outbox WHERE attempts = $1`, outbox.MaxAttempts)
}

func TestTryLaterSpendsNoAttemptAndWaitsAsAsked(t *testing.T) {
	p := newPair(t, func(e ping) error {
		if e.Name == "asks" {
			return failure.AsLater(errors.New("come back in an hour"), time.Hour)
		}
		return failure.AsLater(errors.New("busy"), 0)
	})
	p.startReceiver()
	p.publish(envelope("1", "asks"), nil)
	p.publish(envelope("2", "grows"), nil)
	testbed.Until(t, p.receiver, `SELECT failures > $1 FROM outbox WHERE aggregate = 'grows'`, outbox.MaxAttempts)
	require.Equal(t, 1,
		p.count(p.receiver, `outbox WHERE failures = 1 AND next_attempt_at > now() + interval '50 min'`))
	require.Zero(t, p.count(p.receiver, `outbox WHERE attempts > 0 OR dead_at IS NOT NULL`))
}
