package outbox

import (
	"context"
	"time"

	"orderflow/shared/postgres"
)

// Backlog is the state of an outbox. Rows that wait for a retry are not pending until it is due.
type Backlog struct {
	Pending              int64   `json:"outbox_pending"`
	OldestPendingSeconds float64 `json:"oldest_pending_seconds"`
	Retrying             int64   `json:"retrying"`
	DeadLetters          int64   `json:"dead_letters"`
	// RetryCause is the error of one of the rows that wait for a retry.
	RetryCause string `json:"retry_cause,omitempty"`
	// Written is the number of the latest row: about how many were ever written.
	Written int64 `json:"written"`
}

// ReadBacklog measures the outbox in db.
func (t Table) ReadBacklog(ctx context.Context, db postgres.Querier) (Backlog, error) {
	var b Backlog
	err := db.QueryRowContext(ctx, `
		SELECT count(*) FILTER (WHERE next_attempt_at <= now()), count(*) FILTER (WHERE next_attempt_at > now()),
			greatest(extract(epoch FROM now() - min(next_attempt_at)), 0),
			(SELECT count(*) FROM `+t.name()+` WHERE dead_at IS NOT NULL),
			(SELECT coalesce(max(seq), 0) FROM `+t.name()+`),
			coalesce(max(last_error) FILTER (WHERE next_attempt_at > now()), '')
		FROM `+t.name()+` WHERE published_at IS NULL AND dead_at IS NULL`).
		Scan(&b.Pending, &b.Retrying, &b.OldestPendingSeconds, &b.DeadLetters, &b.Written, &b.RetryCause)
	return b, err
}

// ReplayWhere gives a fresh set of attempts to the dead letters that meet an SQL condition, and returns how many.
func (t Table) ReplayWhere(ctx context.Context, db postgres.Querier, condition string, args ...any) (int64, error) {
	defer Notify(ctx, db)
	return postgres.Changed(db.ExecContext(ctx, `
		UPDATE `+t.name()+` SET dead_at = NULL, attempts = 0, backoff_step = 0, next_attempt_at = now()
		WHERE dead_at IS NOT NULL AND (`+condition+`)`, args...))
}

// Replay revives the dead letter seq, or all of them if seq is 0.
func (t Table) Replay(ctx context.Context, db postgres.Querier, seq int64) (int64, error) {
	return t.ReplayWhere(ctx, db, `$1::bigint IN (0, seq)`, seq)
}

// Discard deletes a dead letter for good, and says whether there was one.
func (t Table) Discard(ctx context.Context, db postgres.Querier, seq int64) (bool, error) {
	n, err := postgres.Changed(db.ExecContext(ctx,
		`DELETE FROM `+t.name()+` WHERE seq = $1 AND dead_at IS NOT NULL`, seq))
	return n > 0, err
}

func (t Table) sendAgain() string {
	return `UPDATE ` + t.name() + ` SET first_published_at = coalesce(first_published_at, published_at),
		published_at = NULL, backoff_step = 0, next_attempt_at = now() `
}

// Republish makes every row that was published since a time pending again. The rows' times are by the database's
// clock, so if that is behind the caller's, it goes back further by as much.
func (t Table) Republish(ctx context.Context, db postgres.Querier, since time.Time) (int64, error) {
	defer Notify(ctx, db)
	return postgres.Changed(db.ExecContext(ctx,
		t.sendAgain()+`WHERE published_at >= least($1, now() - make_interval(secs => $2))`,
		since, time.Since(since).Seconds()))
}

// Redeliver publishes a subject's events again, as a crash between confirm and mark would: the one
// with eventID, or all of them if it is empty.
func (t Table) Redeliver(ctx context.Context, db postgres.Querier, aggregate, eventID string) (int64, error) {
	defer Notify(ctx, db)
	return postgres.Changed(db.ExecContext(ctx, t.sendAgain()+`
		WHERE aggregate = $1 AND $2 IN ('', event_id) AND published_at IS NOT NULL AND received IS NULL`,
		aggregate, eventID))
}

// Prune deletes up to limit rows that were published longer than retention ago, and returns how many.
func (t Table) Prune(ctx context.Context, db postgres.Querier, retention time.Duration, limit int) (int64, error) {
	return postgres.Prune(ctx, db, t.name(), "published_at", retention, limit)
}
