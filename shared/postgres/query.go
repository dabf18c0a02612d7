package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
)

// Querier is a pool, a connection or a transaction.
type Querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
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
