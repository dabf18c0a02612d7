package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/lib/pq"
)

// ioTimeout bounds every read and write: lib/pq does not interrupt a blocked socket on cancel.
const ioTimeout = 8 * time.Second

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
	conn := &preparingConn{pqConn: opened.(pqConn), prepared: map[string]pqStmt{}, dialer: &c.dialer, timeouts: c.dialer.timeouts.Load()}
	if _, err := conn.pqConn.ExecContext(ctx, sessionSettings, nil); err != nil {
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

func (c *preparingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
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

type deadlineDialer struct{ timeouts atomic.Int64 }

func (d *deadlineDialer) Dial(network, address string) (net.Conn, error) {
	return d.DialTimeout(network, address, ioTimeout)
}

func (d *deadlineDialer) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	conn, err := net.DialTimeout(network, address, timeout)
	if err != nil {
		return nil, err
	}
	return deadlineConn{conn, d}, nil
}

type deadlineConn struct {
	net.Conn
	dialer *deadlineDialer
}

func (c deadlineConn) Read(p []byte) (int, error)  { return c.bounded(c.Conn.Read, p) }
func (c deadlineConn) Write(p []byte) (int, error) { return c.bounded(c.Conn.Write, p) }

func (c deadlineConn) bounded(transfer func([]byte) (int, error), p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(ioTimeout)); err != nil {
		return 0, err
	}
	n, err := transfer(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.dialer.timeouts.Add(1)
	}
	return n, err
}
