package runner_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"orderflow/internal/testbed"
	"orderflow/shared/outbox"
	"orderflow/shared/service"
)

func TestEmittedEventIsWrittenWhateverIsRecorded(t *testing.T) {
	p := newPair(t, nil)
	store := p.startSender()
	for _, outcome := range []service.Outcome{{Words: "x"}, {}, service.Ignored("x")} {
		require.NoError(t, store.Transact(t.Context(), func(_ context.Context, tx *service.Tx) error {
			tx.Emit(ping{Name: "a"})
			tx.Record(outcome)
			return nil
		}))
	}
	require.Equal(t, 3, p.count(p.sender, `outbox`))
}

func TestRefusingAndEmittingFailsAtOnceAndSaysHowToReject(t *testing.T) {
	p := newPair(t, nil)
	p.handleWith(service.On("count", func(_ context.Context, tx *service.Tx, e ping) error {
		tx.Record(service.Refused(errors.New("no funds")).Emit(pong{e}))
		return nil
	}, pong{}))
	p.startReceiver()
	p.publish(envelope("1", "a"), nil)
	testbed.Until(t, p.receiver, `SELECT dead_at IS NOT NULL FROM outbox`)
	require.Equal(t, 1, p.count(p.receiver, `outbox WHERE attempts = 1 AND last_error ~ 'to reject with an event'`))
}

func TestRenamedHandlerRemembersWhatItHasSeen(t *testing.T) {
	p := newPair(t, nil)
	stop := p.startReceiver()
	p.emit(p.startSender(), ping{Name: "a"})
	p.awaitEffects(1)
	testbed.Until(t, p.sender, `SELECT published_at IS NOT NULL FROM outbox`)
	stop()
	p.topology.Services = slices.Clone(p.topology.Services) // the sender still reads the old one
	renamed := p.topology.Services[1].Handlers[0]
	renamed.Name = "renamed"
	p.topology.Services[1].Handlers = []service.Handler{renamed}
	p.startReceiver()
	_, err := outbox.Republish(t.Context(), p.sender, time.Time{})
	require.NoError(t, err)
	testbed.Until(t, p.receiver, `SELECT count(*) + sum(duplicates) > 1 FROM inbox`)
	p.awaitEffects(1)
}

func TestMessageThatLacksAFieldIsADeadLetterThatNamesIt(t *testing.T) {
	p := newPair(t, nil)
	p.startReceiver()
	p.publish(bytes.Replace(envelope("1", "a"), []byte("Padding"), []byte("Filling"), 1), nil)
	testbed.Until(t, p.receiver, `SELECT EXISTS (SELECT FROM outbox) OR EXISTS (SELECT FROM effects)`)
	require.Equal(t, 1,
		p.count(p.receiver, `outbox WHERE dead_at IS NOT NULL AND last_error = 'data.Padding is missing'`))
	require.Zero(t, p.count(p.receiver, `effects`))
}

type fragile struct{ ping }

func (fragile) Validate() error { panic("oh no") }

func TestPanicWhileDecodingSpendsAttempts(t *testing.T) {
	p := newPair(t, nil)
	p.handleWith(service.On("count", func(context.Context, *service.Tx, fragile) error { return nil }))
	p.startReceiver()
	p.publish(envelope("1", "a"), nil)
	testbed.Until(t, p.receiver, `SELECT dead_at IS NOT NULL AND aggregate = 'a' FROM outbox`)
}

func TestHandlerThatHoldsItsTransactionIdleIsNamedInTheLog(t *testing.T) {
	p := newPair(t, nil)
	const warning = " has held its transaction idle"
	p.handleWith(service.On("calls-outside", func(ctx context.Context, tx *service.Tx, e ping) error {
		if e.Name == "idle" {
			testbed.Eventually(t, "it is named", func() bool { return logged.has("calls-outside" + warning) })
		}
		_, err := tx.ExecContext(ctx,
			`INSERT INTO effects (name) SELECT 'a' FROM pg_sleep(($1 = 'slow')::int * 2.5)`, e.Name)
		return err
	}))
	p.startReceiver()
	p.publish(envelope("1", "slow"), nil)
	p.awaitEffects(1)
	require.False(t, logged.has("calls-outside"+warning), "a slow statement is not idleness")
	p.publish(envelope("2", "idle"), nil)
	p.awaitEffects(2)
}
