package saga

import (
	"context"
	"time"

	"github.com/lib/pq"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
)

// These read the Front's database, for tools that must not wait for a whole Scan.

// Unfinished is the orders with no final status.
type Unfinished struct {
	Count         int     `json:"count"`
	OldestSeconds float64 `json:"oldest_seconds"`
}

// CountUnfinished counts those whose idempotency key begins with prefix, or all if that is empty.
func CountUnfinished(ctx context.Context, db postgres.Querier, prefix string) (u Unfinished, _ error) {
	err := db.QueryRowContext(ctx, `
		SELECT count(*), coalesce(extract(epoch FROM now() - min(created_at)), 0) FROM orders
		WHERE sweep_at IS NOT NULL AND ($1 = '' OR starts_with(idempotency_key, $1))`, prefix).
		Scan(&u.Count, &u.OldestSeconds)
	return u, err
}

// FirstUnfinished returns up to limit of them.
func FirstUnfinished(ctx context.Context, db postgres.Querier, limit int) ([]events.OrderID, error) {
	return postgres.All(ctx, db, postgres.Column[events.OrderID],
		`SELECT id FROM orders WHERE sweep_at IS NOT NULL ORDER BY sweep_at LIMIT $1`, limit)
}

// FinishedAt returns when each order finished, in the order of ids; nil for one that has not.
func FinishedAt(ctx context.Context, db postgres.Querier, ids pq.StringArray) ([]*time.Time, error) {
	return postgres.All(ctx, db, postgres.Column[*time.Time], `
		SELECT finished_at FROM unnest($1::uuid[]) WITH ORDINALITY AS sent (id, n) LEFT JOIN orders USING (id)
		ORDER BY n`, ids)
}

// IDsEndingIn returns a few orders whose ids end in suffix, of the latest 100,000.
func IDsEndingIn(ctx context.Context, db postgres.Querier, suffix string) ([]events.OrderID, error) {
	return postgres.All(ctx, db, postgres.Column[events.OrderID], `
		SELECT id FROM (SELECT id FROM orders ORDER BY id DESC LIMIT 100000) latest
		WHERE right(id::text, length($1)) = $1 LIMIT 2`, suffix)
}
