package client

import (
	"context"
	"time"

	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
)

// Until runs a query at an interval, and returns as soon as it yields true.
func Until(ctx context.Context, db postgres.Querier, interval time.Duration, query string, args ...any) error {
	for {
		var holds bool
		if err := db.QueryRowContext(ctx, query, args...).Scan(&holds); err != nil || holds {
			return err
		}
		reconnect.Pause(ctx, interval)
	}
}
