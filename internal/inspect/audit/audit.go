// Package audit checks the guarantees across all databases and the gateway's own ledger. It may
// run under load. Its time is linear in the number of orders, and its memory is flat.
package audit

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"orderflow/internal/inspect/client"
	"orderflow/shared/outbox"
	"orderflow/shared/reconnect"
)

// Expectation is a further check of each order, by a caller who knows what it asked for.
type Expectation func(*Report, Facts)

// Run audits the systems once. expect may be nil.
func Run(ctx context.Context, systems []*client.System, expect Expectation) (Report, error) {
	report := NewReport()
	for _, system := range systems {
		if err := report.audit(ctx, system, expect); err != nil {
			return report, err
		}
	}
	return report, nil
}

// Await audits until every order is finished, or until patience runs out.
func Await(ctx context.Context, systems []*client.System, patience time.Duration, expect Expectation) (Report, error) {
	deadline := time.Now().Add(patience)
	for {
		// A whole audit would slow down the very work that it waits for.
		for time.Now().Before(deadline) && anyUnfinished(ctx, systems) {
			if !reconnect.Pause(ctx, 100*time.Millisecond) {
				break
			}
		}
		report, err := Run(ctx, systems, expect)
		finished := err == nil && report.Unfinished == 0
		if finished || time.Now().After(deadline) || !reconnect.Pause(ctx, 200*time.Millisecond) {
			return report, err
		}
	}
}

func anyUnfinished(ctx context.Context, systems []*client.System) bool {
	for _, system := range systems {
		var some bool
		err := system.DB("orders").QueryRowContext(ctx, `SELECT min(sweep_at) IS NOT NULL FROM orders`).Scan(&some)
		if err != nil || some {
			return true
		}
	}
	return false
}

func (r *Report) audit(ctx context.Context, system *client.System, expect Expectation) error {
	awaitShelves := reconnect.Ask(ctx, func(ctx context.Context) ([]string, error) { return wrongShelves(ctx, system) })
	inDoubt := doubts{report: r, system: system}
	err := scan(ctx, system, nil, func(f Facts) error {
		if f.Status != "" {
			r.count(f)
			r.judge(f)
			if expect != nil {
				expect(r, f)
			}
		}
		return inDoubt.note(ctx, f)
	})
	if err != nil {
		return err
	}
	dead, err := client.InEachOutbox([]*client.System{system}, func(db *sql.DB) (int64, error) {
		backlog, err := outbox.ReadBacklog(ctx, db)
		return backlog.DeadLetters, err
	})
	r.DeadLetters += dead
	shelves, shelvesErr := awaitShelves()
	for _, detail := range shelves {
		r.Add(WrongStock, "", "%s", detail)
	}
	return errors.Join(err, shelvesErr, inDoubt.settle(ctx))
}
