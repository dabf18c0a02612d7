package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"sync/atomic"

	"github.com/lib/pq"
)

// The types here wrap lib/pq's, so that every error is marked on its way out of the driver.

type connector struct {
	*pq.Connector
	// settings is run on each new connection, and txSettings at the start of each transaction.
	settings, txSettings string
	prepares             bool
	dialer               deadlineDialer
	// schemaChanges counts the prepared statements that were found stale.
	schemaChanges atomic.Int64
}

// generation changes when one connection meets trouble that has most likely met all the others.
func (c *connector) generation() int64 { return c.dialer.timeouts.Load() + c.schemaChanges.Load() }

func (c *connector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, marked(err)
	}
	plain := &conn{pqConn: opened.(pqConn), pool: c, generation: c.generation()}
	if c.settings != "" {
		if _, err := plain.ExecContext(ctx, c.settings, nil); err != nil {
			return nil, errors.Join(err, plain.Close())
		}
	}
	if c.prepares {
		return preparingConn{plain, map[string]stmt{}}, nil
	}
	return plain, nil
}

type pqConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.NamedValueChecker
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

type conn struct {
	pqConn
	pool       *connector
	generation int64
}

// ResetSession retires a connection of an earlier generation, which spares it finding the trouble for itself.
func (c *conn) ResetSession(ctx context.Context) error {
	if c.pool.generation() != c.generation {
		return driver.ErrBadConn
	}
	return c.pqConn.ResetSession(ctx)
}

func (c *conn) Ping(ctx context.Context) error { return marked(c.pqConn.Ping(ctx)) }

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	begun, err := c.pqConn.BeginTx(ctx, options)
	if err == nil && c.pool.txSettings != "" {
		if _, err = c.ExecContext(ctx, c.pool.txSettings, nil); err != nil {
			_ = begun.Rollback() // the connection has most likely gone
		}
	}
	return tx{begun}, marked(err)
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	result, err := c.pqConn.ExecContext(ctx, query, args)
	return result, marked(err)
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	return markedRows(c.pqConn.QueryContext(ctx, query, args))
}

func (c *conn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	prepared, err := c.pqConn.PrepareContext(ctx, query)
	if err != nil {
		return nil, marked(err)
	}
	return stmt{prepared.(pqStmt)}, nil
}

type tx struct{ driver.Tx }

func (t tx) Commit() error { return marked(t.Tx.Commit()) }

type pqStmt interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

type stmt struct{ pqStmt }

func (s stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	result, err := s.pqStmt.ExecContext(ctx, args)
	return result, marked(err)
}

func (s stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return markedRows(s.pqStmt.QueryContext(ctx, args))
}

type pqRows interface {
	driver.RowsNextResultSet
	driver.RowsColumnTypeScanType
	driver.RowsColumnTypeDatabaseTypeName
	driver.RowsColumnTypeLength
	driver.RowsColumnTypePrecisionScale
}

type rows struct{ pqRows }

func markedRows(found driver.Rows, err error) (driver.Rows, error) {
	if err != nil {
		return nil, marked(err)
	}
	return rows{found.(pqRows)}, nil
}

func (r rows) Close() error { return marked(r.pqRows.Close()) }

func (r rows) Next(into []driver.Value) error {
	err := r.pqRows.Next(into)
	if errors.Is(err, io.EOF) { // the last row
		return io.EOF
	}
	return marked(err)
}
