package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json/v2"
	"fmt"
	"strings"
	"time"

	"orderflow/shared/events"

	"github.com/lib/pq"
)

// Querier is a pool, a connection or a transaction. It has the methods of sqlc's DBTX.
type Querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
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

// Prune deletes up to limit rows whose time column is older than retention, and returns how many. It skips locked
// rows, so replicas can prune together.
func Prune(ctx context.Context, db Querier, table, column string, retention time.Duration, limit int) (int64, error) {
	return Changed(db.ExecContext(ctx, fmt.Sprintf(`
		DELETE FROM %[1]s WHERE ctid = ANY (ARRAY(
			SELECT ctid FROM %[1]s WHERE %[2]s < now() - make_interval(secs => $1)
			ORDER BY %[2]s LIMIT $2 FOR UPDATE SKIP LOCKED))`, table, column), retention.Seconds(), limit))
}

// Column is the fields argument of All for a query of one column.
func Column[T any](value *T) []any { return []any{value} }

// Arrays turns rows into one array for each column, for a statement that writes them all with unnest.
func Arrays[T any](rows []T, fields func(*T) []any) []any {
	var columns [][]any
	for i := range rows {
		for column, value := range fields(&rows[i]) {
			if i == 0 {
				columns = append(columns, make([]any, len(rows)))
			}
			columns[column][i] = value
		}
	}
	arrays := make([]any, len(columns))
	for i, column := range columns {
		arrays[i] = pq.GenericArray{A: column}
	}
	return arrays
}

// Storable makes a sentence fit a text column, which refuses NUL and invalid UTF-8, and cuts a long one short.
func Storable(text string) string {
	const maxLength = 2000
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), maxLength)], "\x00", "\ufffd"), "\ufffd")
}

// JSON passes or scans *Of as a JSON column.
type JSON[T any] struct{ Of *T }

// AsJSON wraps value in a JSON.
func AsJSON[T any](value *T) JSON[T] { return JSON[T]{value} }

// Value implements driver.Valuer.
func (j JSON[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(j.Of, events.Format)
	return string(text), err
}

// Scan implements sql.Scanner. NULL leaves the value as it is.
func (j JSON[T]) Scan(column any) error {
	if text, ok := column.([]byte); ok {
		return json.Unmarshal(text, j.Of, events.Format)
	}
	return nil
}
