package outbox

import (
	"context"
	"database/sql"
	"math/rand/v2"
	"time"

	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/postgres"
)

const (
	// MaxAttempts is how many Retryable failures make a dead letter.
	MaxAttempts = 8

	maxDelay       = 300 * time.Second
	maxOutageDelay = 4 * time.Second
	// maxAskedDelay bounds the wait that a server can ask for.
	maxAskedDelay = 24 * time.Hour
)

// Retry is the backoff that both sides use: for rows that cannot be published, and for messages
// that cannot be handled.
type Retry struct{ Base time.Duration }

// delay doubles from Base with each try up to limit, less up to a quarter for jitter.
func (r Retry) delay(tries int, limit time.Duration) time.Duration {
	delay := min(r.Base, limit)
	for ; tries > 1 && delay < limit; tries-- {
		delay = min(2*delay, limit)
	}
	return delay - rand.N(delay/4+1)
}

// Failure is one failed try.
type Failure struct {
	EventID, Aggregate, Type string
	Err                      error
	Attempts                 int
	// Dead says that the row became a dead letter; otherwise it is due again after RetryIn.
	Dead    bool
	RetryIn time.Duration
}

// Park stores a message that could not be handled, so that it can be acknowledged and holds no
// consumer. The forwarder returns it to the queue when its retry is due. Duplicates of one message share
// a row, and so their attempts. envelope is as much of the message as could be read.
func (o *Outbox) Park(envelope events.Head, body []byte, cause error) error {
	return postgres.InTx(context.Background(), o.DB, func(tx *sql.Tx) error {
		var seq int64
		// The conflict waits for a forwarder that is still marking the last try as published.
		err := tx.QueryRow(`
			INSERT INTO `+o.Table.name()+` (event_id, aggregate, type, received, queue)
			VALUES ($1, $2, $3, coalesce($4::bytea, ''), $5)
			ON CONFLICT (sha256(received)) WHERE received IS NOT NULL DO UPDATE SET published_at = NULL
			RETURNING seq`, envelope.ID, envelope.Subject, envelope.Type, body, o.Queue).Scan(&seq)
		if err != nil {
			return err
		}
		return o.recordFailure(tx, seq, cause)
	})
}

func (o *Outbox) recordFailure(tx *sql.Tx, seq int64, cause error) error {
	f := Failure{Err: cause}
	kind := failure.KindOf(cause)
	// The backoff starts again when an outage begins or ends: how long one lasted says nothing about the next error.
	var step int
	err := tx.QueryRow(`
		SELECT event_id, aggregate, type, attempts, dead_at IS NOT NULL,
			CASE WHEN in_outage = $2 THEN backoff_step ELSE 0 END + 1
		FROM `+o.Table.name()+` WHERE seq = $1 FOR UPDATE`, seq, kind == failure.Outage).
		Scan(&f.EventID, &f.Aggregate, &f.Type, &f.Attempts, &f.Dead, &step)
	if err != nil {
		return err
	}
	switch kind {
	case failure.Outage:
		f.RetryIn = o.Retry.delay(step, maxOutageDelay)
	case failure.Later:
		f.RetryIn = max(o.Retry.delay(step, maxDelay), min(failure.Wait(cause), maxAskedDelay))
	default:
		f.Attempts++
		f.RetryIn = o.Retry.delay(f.Attempts, maxDelay) // so that 8 attempts take their time, even between outages
		f.Dead = kind == failure.Permanent || f.Attempts >= MaxAttempts
	}
	_, err = tx.Exec(`
		UPDATE `+o.Table.name()+`
		SET attempts = $2, failures = failures + 1, backoff_step = $3, in_outage = $4, last_error = $5,
			next_attempt_at = clock_timestamp() + make_interval(secs => $6), dead_at = CASE WHEN $7 THEN now() END
		WHERE seq = $1`,
		seq, f.Attempts, step, kind == failure.Outage, postgres.Storable(cause.Error()), f.RetryIn.Seconds(), f.Dead)
	if err != nil {
		return err
	}
	time.AfterFunc(f.RetryIn, o.Wake)
	if o.Failed != nil {
		o.Failed(f)
	}
	return nil
}
