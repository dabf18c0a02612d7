// Package chaos plays a System's scenarios while it breaks the stack, and then holds every subject to what its
// scenario promises.
package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"orderflow/internal/cli/term"
	"orderflow/internal/customer"
	"orderflow/internal/inspect/audit"
	"orderflow/internal/inspect/client"
	"orderflow/internal/stack"
	"orderflow/kit"
	"orderflow/shared/reconnect"
)

const (
	// Each fault has its share of the runs, sent over this time. It strikes part-way through.
	burst   = 1500 * time.Millisecond
	timeout = 3 * time.Minute
)

// Plan is a run. The same plan gives the same scenarios and the same faults.
type Plan struct {
	Runs, Faults int
	Seed         uint64
}

// Result is the audit after the run, and the faults.
type Result struct {
	audit.Report
	Seed   uint64   `json:"seed"`
	Faults []Struck `json:"faults"`
	// SlowestRecovery is the longest RecoverySeconds.
	SlowestRecovery float64 `json:"slowest_recovery_seconds"`
}

// Struck is a fault in the timeline.
type Struck struct {
	AtSeconds   float64 `json:"at_seconds"`
	Fault       string  `json:"fault"`
	DownSeconds float64 `json:"down_seconds"`
	// RecoverySeconds runs from the part's return until a subject that began then has finished.
	RecoverySeconds float64 `json:"recovery_seconds"`
}

// Err is nil if the run passed.
func (r Result) Err() error {
	if r.DeadLetters > 0 {
		return errors.Join(r.Report.Err(), errors.New("the faults left "+term.Count(r.DeadLetters, "dead letter")))
	}
	return r.Report.Err()
}

type run struct {
	stack     *stack.Stack
	system    *client.System
	customers *customers
	began     time.Time
}

// Run carries a plan out, on a stack that was started with UnderChaos.
func Run(
	ctx context.Context, local *stack.Stack, system *client.System, plan Plan, timeline io.Writer,
) (result Result, err error) {
	r := &run{
		stack:     local,
		system:    system,
		customers: &customers{system: system, accepted: map[string]*kit.Scenario{}},
		began:     time.Now(),
	}
	scenarios := system.Spec.ScenariosFor(kit.Chaos)
	plan.Faults = min(plan.Faults, plan.Runs)
	faults := r.schedule(rand.New(rand.NewPCG(plan.Seed, 1)), plan.Faults)
	turns := drawTurns(rand.New(rand.NewPCG(plan.Seed, 2)), scenarios, plan.Runs)
	for i := range faults {
		turns[i*plan.Runs/plan.Faults] = turn{scenario: scenarios[0]} // held back, to measure the recovery
	}
	scenarioOf := func(i int) *kit.Scenario { return turns[i].scenario }
	if err := customer.Prepare(ctx, system.Call, plan.Runs, scenarioOf); err != nil {
		return result, err
	}

	result.Seed = plan.Seed
	fmt.Fprintf(timeline, "%7s  %-34s %8s  %ss flow again after\n", "at", "fault", "down", system.Noun())
	for i, f := range faults {
		struck, err := r.strike(ctx, f, turns[i*plan.Runs/plan.Faults:(i+1)*plan.Runs/plan.Faults])
		if err != nil {
			return result, fmt.Errorf("%s: %w", f.name, err)
		}
		fmt.Fprintf(timeline, "%6.1fs  %-34s %7.1fs  %.2fs\n",
			struck.AtSeconds, struck.Fault, struck.DownSeconds, struck.RecoverySeconds)
		result.Faults = append(result.Faults, struck)
		result.SlowestRecovery = max(result.SlowestRecovery, struck.RecoverySeconds)
	}

	if result.Report, err = audit.Await(ctx, []*client.System{system}, timeout, r.customers.expect); err != nil {
		return result, err
	}
	if accepted := len(r.customers.accepted); result.Subjects < accepted {
		result.Add(kit.Unfulfilled(kit.Unexpected, "%d %ss were accepted, but only %d are stored",
			accepted, system.Noun(), result.Subjects))
	}
	for _, scenario := range scenarios {
		if slices.ContainsFunc(turns, func(t turn) bool { return t.scenario == scenario }) {
			err = errors.Join(err, result.Check(ctx, system, scenario.Afterwards))
		}
	}
	return result, err
}

// strike plays a share of the turns, and injects the fault among them.
func (r *run) strike(ctx context.Context, f fault, share []turn) (struck Struck, _ error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	all, ctx := errgroup.WithContext(ctx)
	all.SetLimit(512)
	all.Go(func() error {
		reconnect.Pause(ctx, burst/2)
		hit := time.Now()
		if err := f.inject(ctx); err != nil {
			return err
		}
		back := time.Now()
		ids, err := r.customers.play(ctx, share[0])
		for _, id := range ids {
			if err == nil {
				err = r.system.AwaitFinished(ctx, id)
			}
		}
		struck = Struck{
			AtSeconds:       hit.Sub(r.began).Seconds(),
			Fault:           f.name,
			DownSeconds:     back.Sub(hit).Seconds(),
			RecoverySeconds: time.Since(back).Seconds(),
		}
		return err
	})
	began := time.Now()
	for i := 1; i < len(share); i++ {
		due := began.Add(burst * time.Duration(i) / time.Duration(len(share)))
		if !reconnect.Pause(ctx, time.Until(due)) {
			break
		}
		all.Go(func() error {
			_, err := r.customers.play(ctx, share[i])
			return err
		})
	}
	err := all.Wait()
	return struck, err
}
