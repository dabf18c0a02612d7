package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/lib/pq"

	"orderflow/shared/failure"
)

// preparingConn prepares each statement on first use, which halves its round trips and spares the
// server parsing and planning.
type preparingConn struct {
	*conn
	// proven holds the statements that have succeeded here.
	proven map[string]stmt
}

func (c preparingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	return runPrepared(ctx, c, query, args, stmt.ExecContext)
}

func (c preparingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	return runPrepared(ctx, c, query, args, stmt.QueryContext)
}

func runPrepared[Result any](
	ctx context.Context, c preparingConn, query string, args []driver.NamedValue,
	run func(stmt, context.Context, []driver.NamedValue) (Result, error),
) (result Result, err error) {
	if proven, ok := c.proven[query]; ok {
		result, err = run(proven, ctx, args)
		// Its types were fixed when it was prepared. If they no longer fit, a new connection's will.
		if refusal, ok := errors.AsType[*pq.Error](err); ok &&
			(refusal.Code == "0A000" || refusal.Code.Class() == "42") {
			c.pool.schemaChanges.Add(1)
			err = failure.AsOutage(fmt.Errorf("%w: %w", errStaleStatement, err))
		}
		return result, err
	}
	prepared, err := c.PrepareContext(ctx, query)
	if err != nil {
		return result, err
	}
	if result, err = run(prepared.(stmt), ctx, args); err != nil {
		return result, errors.Join(err, prepared.Close())
	}
	c.proven[query] = prepared.(stmt)
	return result, nil
}
