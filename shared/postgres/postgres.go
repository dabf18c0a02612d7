// Package postgres connects a service to its database: pools, migrations and group commit.
package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/lib/pq"
)

// PoolSize is the most connections that one pool opens.
const PoolSize = 8

// Querier is a pool, a connection or a transaction.
type Querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Open returns a pool for a service's short statements, each prepared once on every connection.
// It does not connect yet.
func Open(databaseURL string) (*sql.DB, error) {
	connector, err := newConnector(databaseURL)
	if err != nil {
		return nil, err
	}
	serving := &servingConnector{Connector: connector}
	connector.Dialer(&serving.dialer)
	return pool(serving), nil
}

// OpenPlain returns a pool with no time limits, for migrations and tools.
func OpenPlain(databaseURL string) (*sql.DB, error) {
	connector, err := newConnector(databaseURL)
	if err != nil {
		return nil, err
	}
	return pool(connector), nil
}

func newConnector(databaseURL string) (*pq.Connector, error) {
	// Parsed here because url's own error repeats the password.
	if parsed, err := url.Parse(databaseURL); err != nil || (parsed.Scheme != "postgres" && parsed.Scheme != "postgresql") {
		return nil, errors.New("the database URL must look like postgres://user:password@host:5432/name")
	}
	config, err := pq.NewConfig(databaseURL)
	if err != nil {
		return nil, fmt.Errorf("the database URL: %w", err)
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 3 * time.Second
	}
	return pq.NewConnectorConfig(config)
}

func pool(connector driver.Connector) *sql.DB {
	db := sql.OpenDB(connector)
	db.SetMaxOpenConns(PoolSize)
	db.SetMaxIdleConns(PoolSize)
	db.SetConnMaxIdleTime(time.Minute)
	return db
}

// InTx runs work in a transaction, and commits unless it fails.
func InTx(ctx context.Context, db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// Changed returns how many rows a statement changed. It takes the results of ExecContext.
func Changed(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// All returns a query's rows, never nil. fields lists where in a T each column goes.
func All[T any](ctx context.Context, db Querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	all := []T{}
	for rows.Next() {
		var row T
		if err := rows.Scan(fields(&row)...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

// Column is the fields argument of All for a query of one column.
func Column[T any](value *T) []any { return []any{value} }

// JSON passes or scans *Of as a JSON column.
type JSON[T any] struct{ Of *T }

// AsJSON wraps value in a JSON.
func AsJSON[T any](value *T) JSON[T] { return JSON[T]{value} }

// Value implements driver.Valuer.
func (j JSON[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(j.Of)
	return string(text), err
}

// Scan implements sql.Scanner. NULL leaves the value as it is.
func (j JSON[T]) Scan(column any) error {
	if text, ok := column.([]byte); ok {
		return json.Unmarshal(text, j.Of)
	}
	return nil
}
