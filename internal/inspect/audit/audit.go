// Package audit checks a System's invariants across all its databases, those of its fakes too. It may run under load.
// Its time is linear in the number of subjects, and its memory in the number of violations.
package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/status"
	"orderflow/kit"
	"orderflow/shared/reconnect"
)

// Expectation is a further check of each subject, by a caller who knows what it asked for. outcome is empty for one
// that has not finished.
type Expectation func(w kit.World, id, outcome string) []kit.Violation

// Run audits the systems once. expect may be nil.
func Run(ctx context.Context, systems []*client.System, expect Expectation) (Report, error) {
	report := newReport(systems[0].Spec)
	for _, system := range systems {
		if err := system.NeedSpec(); err != nil {
			return report, err
		}
		if err := report.audit(ctx, system, expect); err != nil {
			return report, err
		}
	}
	return report, nil
}

// Await audits until every subject has finished and no message is under way, or until the timeout.
func Await(ctx context.Context, systems []*client.System, timeout time.Duration, expect Expectation) (Report, error) {
	deadline := time.Now().Add(timeout)
	isBusy := func(system *client.System) bool { return busy(ctx, system) }
	for {
		// A whole audit would slow down the very work that it waits for.
		for time.Now().Before(deadline) && slices.ContainsFunc(systems, isBusy) {
			if !reconnect.Pause(ctx, 100*time.Millisecond) {
				break
			}
		}
		report, err := Run(ctx, systems, expect)
		_, badCheck := errors.AsType[kit.Violation](err)
		over := (err == nil && report.Unfinished == 0 && report.UnderWay == 0) || systems[0].Spec == nil || badCheck
		if over || time.Now().After(deadline) || !reconnect.Pause(ctx, 200*time.Millisecond) {
			return report, err
		}
	}
}

// busy is a cheap sign that a system has not finished.
func busy(ctx context.Context, system *client.System) bool {
	if system.Spec == nil {
		return false
	}
	index := system.Spec.Index
	if index == nil {
		return status.ReadSystem(ctx, system).UnderWay() > 0
	}
	some, err := client.SomeUnfinished(ctx, system.DB(index.Service), index, 1)
	return err != nil || len(some) > 0
}

func (r *Report) audit(ctx context.Context, system *client.System, expect Expectation) error {
	// A trace reads these, to find stuck subjects, and would take a missing one for a service that has not started yet.
	for _, name := range system.Services() {
		if _, err := system.DB(name).ExecContext(ctx, `SELECT FROM inbox, journal LIMIT 0`); err != nil {
			return fmt.Errorf("reading %s: %w", name, err)
		}
	}
	awaitOverall := reconnect.Ask(ctx, func(ctx context.Context) (spanning, error) {
		return checkSpanning(ctx, system, system.Spec.Overall)
	})
	inDoubt := doubts{report: r, system: system, expect: expect}
	if err := system.Scan(ctx, nil, func(id string, rows kit.States) error {
		return inDoubt.judge(ctx, id, system.World(rows))
	}); err != nil {
		return err
	}
	overall, err := awaitOverall()
	r.addSpanning(overall)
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
