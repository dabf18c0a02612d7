package postgres

import (
	"context"
	"database/sql"
	"time"
)

// WatchIdle returns a Querier on tx that calls idle if no statement has run for the given time. Call stop at the end.
func WatchIdle(tx Querier, after time.Duration, idle func()) (_ Querier, stop func() bool) {
	w := &idleWatch{tx: tx, after: after, timer: time.AfterFunc(after, idle)}
	return w, w.timer.Stop
}

type idleWatch struct {
	tx    Querier
	after time.Duration
	timer *time.Timer
}

// busy pauses the watch for the time of a statement. One that has fired or been stopped stays so.
func (w *idleWatch) busy() (done func()) {
	if !w.timer.Stop() {
		return func() {}
	}
	return func() { w.timer.Reset(w.after) }
}

func (w *idleWatch) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	defer w.busy()()
	return w.tx.ExecContext(ctx, query, args...)
}

func (w *idleWatch) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	defer w.busy()()
	return w.tx.QueryContext(ctx, query, args...)
}

func (w *idleWatch) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	defer w.busy()()
	return w.tx.QueryRowContext(ctx, query, args...)
}

// PrepareContext ends the watch, which cannot see the prepared statement run.
func (w *idleWatch) PrepareContext(ctx context.Context, query string) (*sql.Stmt, error) {
	w.timer.Stop()
	return w.tx.PrepareContext(ctx, query)
}
