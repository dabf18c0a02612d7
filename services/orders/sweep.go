package orders

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

// sweep only finds the orders that are due. The rule looks again, under the lock.
func sweep(deadline time.Duration) func(context.Context, service.Store) error {
	const batch = 200
	fields := func(due *Overdue) []any { return []any{&due.OrderID, &due.Now} }
	return func(ctx context.Context, store service.Store) error {
		for {
			overdue, err := postgres.All(ctx, store, fields,
				`SELECT id, now() FROM orders WHERE sweep_at <= now() ORDER BY sweep_at LIMIT $1`, batch)
			var together errgroup.Group
			for _, due := range overdue {
				due.Deadline = deadline
				together.Go(func() error { _, err := Expire.Do(ctx, store, due); return err })
			}
			if err := errors.Join(err, together.Wait()); err != nil || len(overdue) < batch {
				return err
			}
		}
	}
}
