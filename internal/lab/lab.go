// Package lab runs the alternatives to the outbox beside the default, under the same fault, and
// counts what each costs. Its unsafe code runs only in the lab's own throw-away stacks.
package lab

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"orderflow/internal/audit"
	"orderflow/internal/client"
	"orderflow/internal/load"
	"orderflow/internal/servers"
	"orderflow/internal/stack"
	"orderflow/internal/status"
	"orderflow/internal/styles"
	"orderflow/internal/supervise"
	"orderflow/internal/term"
	"orderflow/services/orders"
	"orderflow/shared/reconnect"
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

// side is the variant or the default, with databases and queues of its own.
type side struct {
	Outcome
	system *client.System
	// takers are the processes that take orders, each with the system as seen through it.
	takers    []*supervise.Process
	through   []*client.System
	isVariant bool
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

func (s *side) start(ctx context.Context, shared *stack.Stack, e Experiment) (stop func(), _ error) {
	var cleanups []func()
	stop = func() {
		for _, cleanup := range slices.Backward(cleanups) {
			cleanup()
		}
	}
	options := stack.Options{Executable: shared.Executable, PostgresURL: shared.PostgresURL, Replicas: e.replicas}
	options.Settings.AMQPURL, options.Settings.Namespace = shared.Settings.AMQPURL, "lab_default"
	if s.isVariant {
		options.Settings.Namespace, options.Stopped = variantNamespace, e.replaces
	}
	local, err := stack.Start(ctx, options)
	if err != nil {
		return stop, err
	}
	cleanups = append(cleanups, local.Stop)
	connect := func(ordersURLs ...string) (*client.System, error) {
		m := local.Manifest
		parts := maps.Clone(m.Styles[styles.Choreography])
		part := parts["orders"]
		part.URLs = ordersURLs
		parts["orders"] = part
		m.Styles = maps.Clone(m.Styles)
		m.Styles[styles.Choreography] = parts
		reach, err := client.Connect(m)
		if err != nil {
			return nil, err
		}
		cleanups = append(cleanups, reach.Close)
		return reach.Systems[0], nil
	}
	urls := local.Manifest.Styles[styles.Choreography]["orders"].URLs
	if s.system, err = connect(urls...); err != nil {
		return stop, err
	}
	for i, part := range local.Parts("orders", "") {
		taker, url := part.Process, urls[i]
		if s.isVariant {
			address := servers.Loopback(local.Ports.Next())
			if !e.takesOrders {
				address = s.system.Parts[e.replaces[0]].URLs[i][len("http://"):]
			}
			unsafe := &supervise.Process{Spec: stack.Child(local.Executable, e.Name, "http://"+address,
				[]string{"--dir", local.Dir, "lab-process", e.Name, address, strconv.Itoa(i)})}
			if cleanups = append(cleanups, unsafe.Stop); e.takesOrders {
				taker, url = unsafe, "http://"+address
			}
			if err := unsafe.Start(ctx); err != nil {
				return stop, err
			}
		}
		through, err := connect(url)
		if err != nil {
			return stop, err
		}
		s.takers, s.through = append(s.takers, taker), append(s.through, through)
	}
	return stop, nil
}

// place sends orders all at once through one taker, each just once, and notes how they were answered.
func (s *side) place(ctx context.Context, taker int, requests ...orders.Request) {
	times := make([]float64, len(requests))
	var mu sync.Mutex
	var customers sync.WaitGroup
	for i, request := range requests {
		customers.Go(func() {
			began := time.Now()
			_, err := s.through[taker].Place(ctx, request, rand.Text())
			times[i] = time.Since(began).Seconds() * 1000
			mu.Lock()
			defer mu.Unlock()
			if s.Sent++; err == nil {
				s.Accepted++
			}
		})
	}
	customers.Wait()
	s.AnswerMS = load.Percentile(times, 50)
}

// audit lets everything that is under way finish first, so that what is left is damage.
func (s *side) audit(ctx context.Context, hasServices bool) (err error) {
	for quiet := 0; hasServices && quiet < 3 && reconnect.Pause(ctx, 150*time.Millisecond); quiet++ {
		state := status.ReadSystem(ctx, s.system)
		if !state.Idle() || slices.ContainsFunc(slices.Collect(maps.Values(state.Services)), func(svc *status.Service) bool { return svc.Retrying > 0 }) {
			quiet = -1
		}
	}
	s.Report, err = audit.Run(ctx, []*client.System{s.system}, nil)
	return err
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
