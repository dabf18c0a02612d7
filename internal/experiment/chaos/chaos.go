// Package chaos places mixed orders while it breaks the stack, and then holds every order to what
// its customer was promised.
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
	"orderflow/internal/inspect/audit"
	"orderflow/internal/inspect/client"
	"orderflow/internal/saga"
	"orderflow/internal/stack"
	"orderflow/shared/events"
	"orderflow/shared/reconnect"
)

const (
	// Each fault has its share of the orders, sent over this time. It strikes part-way through.
	burst    = 1500 * time.Millisecond
	patience = 3 * time.Minute
)

// Plan is a run. The same plan gives the same orders and the same faults.
type Plan struct {
	Orders, Faults int
	Seed           uint64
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
	// RecoverySeconds runs from the part's return until an order placed then has shipped.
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

// Run carries a plan out on a stack whose order deadline lies beyond the run, so that a lost event
// cannot pass as a clean cancellation.
func Run(
	ctx context.Context, local *stack.Stack, system *client.System, plan Plan, timeline io.Writer,
) (result Result, err error) {
	r := &run{
		stack:     local,
		system:    system,
		customers: &customers{system: system, accepted: map[events.OrderID]*saga.Customer{}},
		began:     time.Now(),
	}
	plan.Faults = min(plan.Faults, plan.Orders)
	faults := r.schedule(rand.New(rand.NewPCG(plan.Seed, 1)), plan.Faults)
	drawn := drawOrders(rand.New(rand.NewPCG(plan.Seed, 2)), system.Saga.Customers, plan.Orders)
	for i := range faults {
		drawn[i*plan.Orders/plan.Faults] = &system.Saga.Customers[0] // a plain order, held back to measure the recovery
	}
	wantsOther := func(k *saga.Customer) bool { return k.Request.Items[0].SKU != saga.Scarce }
	units := len(slices.DeleteFunc(slices.Clone(drawn), wantsOther)) / 2
	if err := system.Supply(ctx, saga.Scarce, 500, int64(units)); err != nil {
		return result, err
	}

	result.Seed = plan.Seed
	fmt.Fprintf(timeline, "%7s  %-34s %8s  %s\n", "at", "fault", "down", "orders flow again after")
	for i, f := range faults {
		first, end := i*plan.Orders/plan.Faults, (i+1)*plan.Orders/plan.Faults
		struck, err := r.strike(ctx, f, first, drawn[first:end])
		if err != nil {
			return result, fmt.Errorf("%s: %w", f.name, err)
		}
		fmt.Fprintf(timeline, "%6.1fs  %-34s %7.1fs  %.2fs\n",
			struck.AtSeconds, struck.Fault, struck.DownSeconds, struck.RecoverySeconds)
		result.Faults = append(result.Faults, struck)
		result.SlowestRecovery = max(result.SlowestRecovery, struck.RecoverySeconds)
	}

	if result.Report, err = audit.Await(ctx, []*client.System{system}, patience, r.customers.expect); err != nil {
		return result, err
	}
	find := result.About(saga.Facts{})
	if result.Orders < plan.Orders {
		find(saga.Unexpected, "%d orders were accepted, but only %d are stored", plan.Orders, result.Orders)
	}
	shelves, err := system.Saga.Shelves(ctx, system.DB)
	for _, shelf := range shelves {
		if shelf.SKU == saga.Scarce && shelf.Available > 0 {
			find(saga.Unexpected, "buyers were turned away while %d of %s were on the shelf", shelf.Available,
				shelf.SKU)
		}
	}
	return result, err
}

// strike sends a share of the orders, numbered from first, and injects the fault among them.
func (r *run) strike(ctx context.Context, f fault, first int, share []*saga.Customer) (struck Struck, _ error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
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
		id, err := r.customers.place(ctx, first, share[0])
		if err == nil {
			_, err = r.system.Await(ctx, id)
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
			_, err := r.customers.place(ctx, first+i, share[i])
			return err
		})
	}
	err := all.Wait()
	return struck, err
}
