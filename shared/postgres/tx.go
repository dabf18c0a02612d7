package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/lib/pq"

	"orderflow/shared/failure"
)

// InTx runs work in a transaction, and commits unless it fails. An error means that nothing was
// committed, unless it is ErrOutcomeUnknown.
func InTx(ctx context.Context, db *sql.DB, work func(*sql.Tx) error) error {
	// ctx may end the wait for a connection, but never a COMMIT that is under way.
	beginning := ctx
	detach := func() bool { return true }
	if ctx.Done() != nil {
		var cancel context.CancelFunc
		beginning, cancel = context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		detach = context.AfterFunc(ctx, cancel)
	}
	tx, err := db.BeginTx(beginning, nil)
	detach()
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := work(tx); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	err = tx.Commit()
	if _, refused := errors.AsType[*pq.Error](err); !refused && failure.KindOf(err) == failure.Outage {
		return fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
	}
	return err
}
