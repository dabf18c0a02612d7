// Package audit checks a saga's invariants across all databases and the gateway's own ledger. It may
// run under load. Its time is linear in the number of orders, and its memory in the number of violations.
package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/status"
	"orderflow/internal/saga"
	"orderflow/shared/reconnect"
)

// Expectation is a further check of each order, by a caller who knows what it asked for.
type Expectation func(saga.Facts, saga.Finder)

// Run audits the systems once. expect may be nil.
func Run(ctx context.Context, systems []*client.System, expect Expectation) (Report, error) {
	report := NewReport()
	for _, system := range systems {
		if err := system.NeedSaga(); err != nil {
			return report, err
		}
		if err := report.audit(ctx, system, expect); err != nil {
			return report, err
		}
	}
	return report, nil
}

// Await audits until every order is finished and no message is under way, or until patience runs out.
func Await(ctx context.Context, systems []*client.System, patience time.Duration, expect Expectation) (Report, error) {
	deadline := time.Now().Add(patience)
	unfinished := func(system *client.System) bool {
		if system.Saga == nil {
			return false
		}
		some, err := saga.FirstUnfinished(ctx, system.DB(saga.Front), 1)
		return err != nil || len(some) > 0
	}
	for {
		// A whole audit would slow down the very work that it waits for.
		for time.Now().Before(deadline) && slices.ContainsFunc(systems, unfinished) {
			if !reconnect.Pause(ctx, 100*time.Millisecond) {
				break
			}
		}
		report, err := Run(ctx, systems, expect)
		over := (err == nil && report.Unfinished == 0 && report.UnderWay == 0) || systems[0].Saga == nil
		if over || time.Now().After(deadline) || !reconnect.Pause(ctx, 200*time.Millisecond) {
			return report, err
		}
	}
}

func (r *Report) audit(ctx context.Context, system *client.System, expect Expectation) error {
	// A trace reads these, to find stuck orders, and would take a missing one for a service that has not started yet.
	for _, name := range system.Services() {
		if _, err := system.DB(name).ExecContext(ctx, `SELECT FROM inbox, journal LIMIT 0`); err != nil {
			return fmt.Errorf("reading %s: %w", name, err)
		}
	}
	awaitShelves := reconnect.Ask(ctx, func(ctx context.Context) ([]saga.Shelf, error) {
		return system.Saga.Shelves(ctx, system.DB)
	})
	inDoubt := doubts{report: r, system: system}
	err := system.Scan(ctx, nil, func(f saga.Facts) error {
		if f.Order.Status != "" {
			r.count(f)
			system.Saga.Judge(f, r.About(f))
			if expect != nil {
				expect(f, r.About(f))
			}
		}
		return inDoubt.note(ctx, f)
	})
	if err != nil {
		return err
	}
	shelves, err := awaitShelves()
	for _, shelf := range shelves {
		shelf.Judge(r.About(saga.Facts{}))
	}
	state := status.ReadSystem(ctx, system)
	for name, svc := range state.Services {
		if svc.BacklogError != nil {
			err = errors.Join(err, fmt.Errorf("reading the outbox of %s: %w", name, svc.BacklogError))
		}
		r.DeadLetters += svc.DeadLetters
		if waiting := svc.UnderWay(); waiting > 0 {
			r.UnderWay += waiting
			r.UnderWayAt[name] += waiting
		}
	}
	return errors.Join(err, inDoubt.settle(ctx))
}
