package postgres

import (
	"context"
	"database/sql/driver"
	"errors"

	"github.com/lib/pq"
)

const sessionSettings = `
	-- A group gives up on a lock quickly; its members then wait alone.
	SET lock_timeout = '250ms';
	-- A frozen or cut-off replica loses its locks.
	SET idle_in_transaction_session_timeout = '8s';
	-- A plan is made once, perhaps while its table is tiny, and must suit a large one.
	SET enable_seqscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan;`

type servingConnector struct {
	*pq.Connector
	dialer deadlineDialer
}

// pqConn is what lib/pq's connections implement.
type pqConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
	driver.NamedValueChecker
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

type pqStmt interface {
	driver.StmtExecContext
	driver.StmtQueryContext
}

func (c *servingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	conn := &preparingConn{
		pqConn:   opened.(pqConn),
		prepared: map[string]pqStmt{},
		dialer:   &c.dialer,
		timeouts: c.dialer.timeouts.Load(),
	}
	if _, err := conn.pqConn.ExecContext(ctx, refuseStandby+sessionSettings, nil); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// preparingConn prepares each statement on first use, which halves its round trips and spares
// the server parsing and planning. Statements are constants, so the cache is bounded.
type preparingConn struct {
	pqConn
	prepared map[string]pqStmt
	dialer   *deadlineDialer
	timeouts int64
}

func (c *preparingConn) statement(query string) (pqStmt, error) {
	if stmt, ok := c.prepared[query]; ok {
		return stmt, nil
	}
	stmt, err := c.Prepare(query)
	if err != nil {
		return nil, err
	}
	c.prepared[query] = stmt.(pqStmt)
	return c.prepared[query], nil
}

func (c *preparingConn) ExecContext(
	ctx context.Context, query string, args []driver.NamedValue,
) (driver.Result, error) {
	stmt, err := c.statement(query)
	if err != nil {
		return nil, err
	}
	return stmt.ExecContext(ctx, args)
}

func (c *preparingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	stmt, err := c.statement(query)
	if err != nil {
		return nil, err
	}
	return stmt.QueryContext(ctx, args)
}

// ResetSession retires the connection if any other has timed out since it was opened. What
// silenced one has most likely silenced all, and finding out costs a timeout each.
func (c *preparingConn) ResetSession(ctx context.Context) error {
	if c.dialer.timeouts.Load() != c.timeouts {
		return driver.ErrBadConn
	}
	return c.pqConn.ResetSession(ctx)
}
