package main

import (
	"context"
	"fmt"
	"time"

	"orderflow/internal/experiment/load"
	"orderflow/internal/inspect/client"
	"orderflow/internal/shop"
	"orderflow/internal/stack"
)

type mixesCommand struct{ Common }

// Run measures loads that nothing was tuned to, one after another on one stack.
func (c mixesCommand) Run(ctx context.Context) error {
	options := shop.Options{Executable: c.Orderflow, Console: true, Replicas: 2}
	return stack.With(ctx, options.Stack(), func(local *stack.Stack, reach *client.Stack) error {
		s := &scaling{local: local, system: reach.Systems[0]}
		if err := stockCatalogue(ctx, s.system); err != nil {
			return err
		}
		for _, mix := range []struct {
			name     string
			orders   int
			workload workload
		}{
			{"one line", 5000, fromCatalogue},
			{"a fifth cancelled", 5000, fifthCancelled},
			{"100 lines", 2000, hundredLines},
		} {
			if c.Quick {
				mix.orders /= 20
			}
			if err := s.mix(ctx, "two replicas, "+mix.name, mix.orders, mix.workload); err != nil {
				return fmt.Errorf("%s: %w", mix.name, err)
			}
		}
		return s.print(c.JSON)
	})
}

func (s *scaling) mix(ctx context.Context, name string, orders int, w workload) error {
	saturated, err := load.Run(ctx, s.system, load.Plan{Runs: orders, Scenario: shop.Placing(w)})
	if err != nil {
		return err
	}
	awaitIdle(ctx, s.system, 100*time.Millisecond)
	paced, err := load.Run(ctx, s.system, load.Plan{Runs: orders / 50, Rate: pacedRate, Scenario: shop.Placing(w)})
	if err != nil {
		return err
	}
	s.stored += saturated.Subjects + paced.Subjects
	s.record(saturated.PerSecond, "%s: orders a second", name)
	s.record(paced.P50, "%s: p50 at %d a second, ms", name, pacedRate)
	s.record(s.largestService(), "%s: largest service, MB resident", name)
	return s.timeInterfaces(ctx)
}
