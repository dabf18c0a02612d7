package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"orderflow/internal/cli/term"
	"orderflow/internal/experiment/load"
	"orderflow/internal/inspect/client"
	"orderflow/internal/shop"
	"orderflow/internal/stack"
	"orderflow/internal/stack/manifest"
	"orderflow/shared/reconnect"
)

type scaleCommand struct {
	Common
	Largest int `default:"500000" help:"Orders in the largest backlog."`
}

type measurement struct {
	What  string  `json:"what"`
	Value float64 `json:"value"`
}

// scaling is one stack that takes real orders until it is large.
type scaling struct {
	local  *stack.Stack
	system *client.System
	stored int
	taken  []measurement
}

func (s *scaling) record(value float64, format string, args ...any) {
	s.taken = append(s.taken, measurement{fmt.Sprintf(format, args...), value})
	fmt.Fprintf(os.Stderr, "%s: %.1f\n", s.taken[len(s.taken)-1].What, value)
}

func (c scaleCommand) Run(ctx context.Context) error {
	small, medium, large := 5_000, c.Largest/10, c.Largest
	if c.Quick {
		small, medium, large = 100, 1_000, 10_000
	}
	options := shop.Options{Executable: c.Orderflow, Console: true}
	options.OrderDeadline = 24 * time.Hour
	return stack.With(ctx, options.Stack(), func(local *stack.Stack, reach *client.Stack) error {
		s := &scaling{local: local, system: reach.Systems[0]}
		for _, step := range []func() error{
			func() error { return s.idle(ctx) },
			func() error { return s.drain(ctx, small) },
			func() error { return s.timeInterfaces(ctx) },
			func() error { return s.drain(ctx, medium) },
			func() error { return s.timeInterfaces(ctx) },
			func() error { return s.drain(ctx, large) },
			func() error { return s.timeInterfaces(ctx) },
			func() error { return s.watched(ctx, small) },
		} {
			if err := step(); err != nil {
				return err
			}
		}
		return s.print(c.JSON)
	})
}

func (s *scaling) print(asJSON bool) error {
	if asJSON {
		return printJSON(s.taken)
	}
	var rows [][]string
	for _, m := range s.taken {
		rows = append(rows, []string{m.What, fmt.Sprintf("%.1f", m.Value)})
	}
	term.Table(os.Stdout, rows...)
	return nil
}

func (s *scaling) largestService() (megabytes float64) {
	for _, part := range s.services() {
		megabytes = max(megabytes, peakMegabytes(part.PID()))
	}
	return megabytes
}

func (s *scaling) services() (parts []*stack.Part) {
	for _, name := range allServices {
		parts = append(parts, s.local.Parts(name, "")...)
	}
	return parts
}

func (s *scaling) idle(ctx context.Context) error {
	const period = 20 * time.Second
	before := cpuOf(s.services()).Services
	reconnect.Pause(ctx, period)
	spent := cpuOf(s.services()).Services - before
	s.record(100*spent/float64(period.Milliseconds()), "four idle services, %% of a core")
	return ctx.Err()
}

// drain takes orders while the broker is down, and then times how fast their rows leave the outbox,
// and how fast the orders finish.
func (s *scaling) drain(ctx context.Context, orders int) error {
	if err := s.local.Inject(ctx, manifest.Fault{Action: manifest.Stop, Target: manifest.Broker}); err != nil {
		return err
	}
	sent, err := load.Send(ctx, s.system, load.Plan{Runs: orders})
	if err != nil {
		return err
	}
	s.stored += orders
	accepted := float64(orders) / time.Since(sent.Began).Seconds()
	s.record(accepted, "%d orders with the broker down: accepted a second", orders)
	if err := s.local.Inject(ctx, manifest.Fault{Action: manifest.Start, Target: manifest.Broker}); err != nil {
		return err
	}
	began := time.Now()
	for _, wait := range []struct{ what, query string }{
		{"rows forwarded a second",
			`SELECT min(next_attempt_at) IS NULL FROM outbox WHERE published_at IS NULL AND dead_at IS NULL`},
		{"orders finished a second", `SELECT min(sweep_at) IS NULL FROM orders`},
	} {
		if err := client.Until(ctx, s.system.DB("orders"), 200*time.Millisecond, wait.query); err != nil {
			return err
		}
		s.record(float64(orders)/time.Since(began).Seconds(), "backlog of %d: %s", orders, wait.what)
	}
	awaitIdle(ctx, s.system, time.Second)
	s.record(s.largestService(), "backlog of %d: largest service, MB resident", orders)
	return ctx.Err()
}

// watched compares the saturated rate with and without a browser on the console's map.
func (s *scaling) watched(ctx context.Context, orders int) error {
	var rates [2][]float64
	for round := range 10 {
		watching, leave := context.WithCancel(ctx)
		if round%2 == 1 {
			go fetch(watching, s.local.Manifest.ConsoleURL+"/live") //nolint:errcheck // it ends by being cancelled
		}
		result, err := load.Run(ctx, s.system, load.Plan{Runs: 2 * orders})
		leave()
		if err != nil {
			return err
		}
		rates[round%2] = append(rates[round%2], result.PerSecond)
	}
	s.record(load.Percentile(rates[0], 50), "orders a second, console closed")
	s.record(load.Percentile(rates[1], 50), "orders a second, console open")
	return nil
}
