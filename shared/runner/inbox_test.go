package runner_test

import (
	"bytes"
	"errors"
	"fmt"
	"hash/adler32"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"orderflow/internal/testbed"
	"orderflow/shared/failure"
	"orderflow/shared/outbox"
)

func TestDeduplicatorAloneGivesOneEffect(t *testing.T) {
	p := newPair(t, nil)
	p.startReceiver()
	p.startReceiver()
	for range 50 {
		p.publish(envelope("same", "a"), nil)
	}
	testbed.Until(t, p.receiver, `SELECT duplicates = 49 FROM inbox`)
	p.awaitEffects(1)
}

func TestFailedMessageIsNotRememberedAsSeen(t *testing.T) {
	var runs atomic.Int64
	p := newPair(t, func(ping) error {
		if runs.Add(1) <= 3 {
			return errors.New("not yet")
		}
		return nil
	})
	p.startReceiver()
	p.publish(envelope("1", "a"), nil)
	p.awaitEffects(1)
	require.Equal(t, 3, testbed.Value[int](t, p.receiver, `SELECT attempts FROM outbox`))
}

func TestDistinctEventsWithOneChecksumAreBothHandled(t *testing.T) {
	p := newPair(t, nil)
	first := envelope("abba", "a")
	second := bytes.Replace(first, []byte("abba"), []byte("baab"), 1)
	require.Equal(t, adler32.Checksum(first), adler32.Checksum(second))
	p.startReceiver()
	p.publish(first, nil)
	p.publish(second, nil)
	p.awaitEffects(2)
}

func TestHeadersOfAnyTypeAreIgnored(t *testing.T) {
	p := newPair(t, nil)
	p.startReceiver()
	p.publish(envelope("1", "a"), amqp.Table{"x-delivery-count": int64(3), "nested": amqp.Table{"flag": true}})
	p.awaitEffects(1)
}

func TestEventIsItsSourceAndItsID(t *testing.T) {
	p := newPair(t, nil)
	p.startReceiver()
	for _, source := range []string{"/a", "/b", "/a"} {
		p.publish(bytes.Replace(envelope("1", "a"), []byte("test"), []byte(source), 1), nil)
	}
	testbed.Until(t, p.receiver, `SELECT sum(duplicates) = 1 FROM inbox`)
	p.awaitEffects(2)
}

func TestPlainHandlerThatFailsHoldsUpNoOther(t *testing.T) {
	p := newPair(t, func(e ping) error {
		switch e.Name {
		case "fails":
			return errors.New("refused \x00\xff")
		case "panics":
			panic("oh no")
		}
		return nil
	})
	stop := p.startReceiver() // only to declare the queue, in which the messages then wait
	stop()
	p.publish(envelope("f", "fails"), nil)
	p.publish(envelope("p", "panics"), nil)
	for i := range 100 {
		p.publish(envelope(fmt.Sprint(i), fmt.Sprint(i)), nil)
	}
	p.startReceiver()
	p.awaitEffects(100)
	testbed.Until(t, p.receiver,
		`SELECT count(*) = 2 FROM outbox WHERE dead_at IS NOT NULL AND attempts = $1`, outbox.MaxAttempts)
	require.Equal(t, 2, p.count(p.receiver, `outbox`), "no other message was retried")
}

func TestGarbageIsADeadLetterAtOnceAndTheQueueMovesOn(t *testing.T) {
	p := newPair(t, nil)
	p.startReceiver()
	valid := string(envelope("1", "a"))
	garbage := [][]byte{
		{}, []byte("{}"), []byte("\xff\x00junk"), []byte("null"), bytes.Repeat([]byte("x"), 1<<20),
		bytes.Replace([]byte(valid), []byte(`"id":"1"`), []byte(`"id":""`), 1),
		bytes.Replace([]byte(valid), []byte(`"id":"1"`), []byte(`"id":"\u0000"`), 1),
		bytes.Replace([]byte(valid), []byte(`"ping"`), []byte(`"pong"`), 1),
		bytes.Replace([]byte(valid), []byte(`"Name":"a"`), []byte(`"Name":7`), 1),
	}
	for _, body := range garbage {
		p.publish(body, nil)
	}
	p.publish([]byte(valid), nil)
	p.awaitEffects(1)
	for _, body := range garbage {
		testbed.Until(t, p.receiver,
			`SELECT dead_at IS NOT NULL AND attempts = 1 FROM outbox WHERE received = $1`, body)
	}
}

func TestOutageSpendsNoAttempts(t *testing.T) {
	var back atomic.Bool
	p := newPair(t, func(ping) error {
		if back.Load() {
			return nil
		}
		return failure.AsOutage(errors.New("unreachable"))
	})
	p.startReceiver()
	p.publish(envelope("1", "a"), nil)
	testbed.Until(t, p.receiver,
		`SELECT failures > $1 AND attempts = 0 AND dead_at IS NULL FROM outbox`, outbox.MaxAttempts)
	back.Store(true)
	p.awaitEffects(1)
}

func TestDatabaseOutageHoldsMessagesAndSpendsNoAttempts(t *testing.T) {
	p := newPair(t, nil)
	network := testbed.NewProxy(t, p.urls[1])
	p.urls[1] = network.URL
	stop := p.startReceiver()
	network.Refuse(true)
	p.publish(envelope("1", "a"), nil)
	testbed.Eventually(t, "it is taken", func() bool { return p.queueState().Messages == 0 })
	stop() // and so does a shutdown
	network.Refuse(false)
	p.startReceiver()
	p.awaitEffects(1)
	require.Zero(t, p.count(p.receiver, `outbox WHERE attempts > 0`))
}

func TestAttemptsSurviveARestartAndReplayIsSafeTwice(t *testing.T) {
	var runs atomic.Int64
	p := newPair(t, func(ping) error {
		if runs.Add(1) <= outbox.MaxAttempts {
			return errors.New("refused")
		}
		return nil
	})
	stop := p.startReceiver()
	p.publish(envelope("1", "a"), nil)
	testbed.Until(t, p.receiver, `SELECT attempts > 0 FROM outbox`)
	stop()
	p.startReceiver()
	testbed.Until(t, p.receiver, `SELECT dead_at IS NOT NULL FROM outbox`)
	require.EqualValues(t, outbox.MaxAttempts, runs.Load())
	for _, want := range []int64{1, 0} {
		replayed, err := outbox.Replay(t.Context(), p.receiver, 0)
		require.NoError(t, err)
		require.Equal(t, want, replayed)
	}
	p.awaitEffects(1)
}

func TestRetryReturnsToTheQueueThatTheServiceHasNow(t *testing.T) {
	p := newPair(t, nil)
	testbed.Exec(t, p.receiver, `
		INSERT INTO outbox (event_id, aggregate, type, received, queue) VALUES ('1', 'a', 'ping', $1, 'old.receiver')`,
		envelope("1", "a"))
	p.startReceiver()
	p.awaitEffects(1)
}

func TestPruningSparesWhatIsPendingOrDead(t *testing.T) {
	p := newPair(t, nil)
	p.retention = 200 * time.Millisecond
	testbed.Exec(t, p.receiver, `
		INSERT INTO outbox (event_id, aggregate, type, payload, created_at, published_at, next_attempt_at, dead_at)
		VALUES ('dead', '', 'x', '{}', '2000-01-01', NULL, '2000-01-01', '2000-01-01'),
			('waiting', '', 'x', '{}', '2000-01-01', NULL, '3000-01-01', NULL);

		INSERT INTO outbox (event_id, aggregate, type, payload, published_at)
		SELECT n, '', 'x', '{}', '2000-01-01' FROM generate_series(1, 2500) n;

		INSERT INTO inbox (event_id, handled_at) VALUES ('old', '2000-01-01'), ('young', '3000-01-01')`)
	p.startReceiver()
	testbed.Until(t, p.receiver, `
		SELECT (SELECT array_agg(event_id ORDER BY event_id) FROM outbox) = '{dead,waiting}'
			AND (SELECT array_agg(event_id) FROM inbox) = '{young}'`)
}
