// Package lab runs the alternatives to the outbox beside the default, under the same fault, and
// counts what each costs. Its unsafe code runs only in the lab's own throw-away stacks.
package lab

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"orderflow/internal/audit"
	"orderflow/internal/stack"
	"orderflow/internal/styles"
	"orderflow/internal/term"
)

const variantNamespace = "lab_variant"

// Result is an experiment's outcome.
type Result struct {
	Variant *Outcome `json:"variant"`
	Default *Outcome `json:"default"`
}

// Outcome is the audit of one side, with what its customers saw during the fault.
type Outcome struct {
	audit.Report
	Sent     int     `json:"sent"`
	Accepted int     `json:"accepted"`
	AnswerMS float64 `json:"answer_p50_ms"`
	// Only the two-phase commit experiment has these.
	Stalled         *int     `json:"stalled_orders,omitempty"`
	PreparedLeft    *int     `json:"prepared_transactions_left,omitempty"`
	OrdersPerSecond *float64 `json:"orders_per_second,omitempty"`
}

// bench is both sides, on one PostgreSQL and one RabbitMQ.
type bench struct {
	servers *stack.Stack
	sides   [2]*side
}

func (b *bench) each(do func(*side) error) error {
	var both errgroup.Group
	for _, s := range b.sides {
		both.Go(func() error { return do(s) })
	}
	return both.Wait()
}

// Run carries out the experiment.
func (e Experiment) Run(ctx context.Context, executable string) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	shared, err := stack.Start(ctx, stack.Options{
		Executable: executable, Stopped: styles.Choreography.Parts(), PostgresSettings: []string{"max_prepared_transactions=100"},
	})
	if err != nil {
		return Result{}, err
	}
	defer shared.Stop()

	b := &bench{shared, [2]*side{{isVariant: true}, {}}}
	var stops [2]func()
	defer func() { _ = b.each(func(s *side) error { stops[slices.Index(b.sides[:], s)](); return nil }) }()
	if err := b.each(func(s *side) (err error) {
		stops[slices.Index(b.sides[:], s)], err = s.start(ctx, shared, e)
		return err
	}); err != nil {
		return Result{}, err
	}
	if err := e.fault(ctx, b); err != nil {
		return Result{}, err
	}
	err = b.each(func(s *side) error {
		return s.audit(ctx, len(e.replaces) < len(s.system.Topology.Services) || !s.isVariant)
	})
	return Result{&b.sides[0].Outcome, &b.sides[1].Outcome}, err
}

// Write prints both outcomes side by side.
func (r Result) Write(out io.Writer) {
	rows := [][]string{{"", "variant", "default"}}
	add := func(label string, figure func(*Outcome) string) {
		rows = append(rows, []string{label, figure(r.Variant), figure(r.Default)})
	}
	add("orders answered 201", func(o *Outcome) string { return fmt.Sprintf("%d of %d", o.Accepted, o.Sent) })
	add("time to answer, p50", func(o *Outcome) string { return fmt.Sprintf("%.0f ms", o.AnswerMS) })
	if r.Variant.Stalled != nil {
		add("stalled by the crash", func(o *Outcome) string { return strconv.Itoa(*o.Stalled) })
		add("prepared transactions left", func(o *Outcome) string { return strconv.Itoa(*o.PreparedLeft) })
		add("orders a second, no fault", func(o *Outcome) string { return fmt.Sprintf("%.0f", *o.OrdersPerSecond) })
	}
	add("orders stored", func(o *Outcome) string { return strconv.Itoa(o.Orders) })
	add("  shipped", func(o *Outcome) string { return strconv.Itoa(o.Shipped) })
	add("  unfinished", func(o *Outcome) string { return strconv.Itoa(o.Unfinished) })
	add("violations", func(o *Outcome) string { return strconv.Itoa(o.Broken()) })
	for _, kind := range slices.Sorted(maps.Keys(r.Variant.Counts)) {
		add("  "+string(kind), func(o *Outcome) string { return strconv.Itoa(o.Counts[kind]) })
	}
	term.Table(out, rows...)
	for _, v := range r.Variant.Violations[:min(1, len(r.Variant.Violations))] {
		fmt.Fprintf(out, "\nFor example, order %s: %s.\n", v.OrderID, v.Detail)
	}
}
