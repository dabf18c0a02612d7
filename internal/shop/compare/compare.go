// Package compare measures the styles side by side. They share servers, steps, outbox, transport
// and retry policy, so what differs is the sequencing.
package compare

import (
	"context"
	"fmt"
	"io"
	"time"

	"orderflow/internal/experiment/machine"
	"orderflow/internal/inspect/client"
	"orderflow/internal/shop"
	"orderflow/internal/shop/deploy"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack"
	"orderflow/kit"
)

// Plan is a comparison.
type Plan struct {
	Saga     string        `json:"saga"`
	Workload saga.Workload `json:"workload"`
	Rounds   int           `json:"rounds"`
	Orders   int           `json:"orders_per_round"`
	Seed     uint64        `json:"seed"`
	Temporal bool          `json:"temporal"`
	// TemporalAddress is empty for the development server.
	TemporalAddress string `json:"-"`
}

// Result is what was measured, and what follows from it.
type Result struct {
	Plan
	Machine string    `json:"machine"`
	Command string    `json:"command"`
	Date    time.Time `json:"date"`
	// Styles are the chosen saga's. Other has the first two in the other saga, without the outages.
	Styles      []*Style      `json:"styles"`
	Other       []*Style      `json:"other_saga"`
	Deploy      deploy.Result `json:"deploy"`
	Conclusions []string      `json:"conclusions"`
}

// Run makes the comparison on throw-away stacks, one at a time.
func Run(ctx context.Context, plan Plan, progress io.Writer) (result Result, err error) {
	result = Result{Plan: plan, Machine: machine.Describe(), Command: plan.command(), Date: time.Now().UTC()}
	for _, each := range saga.All {
		chosen, into := each.Name == plan.Saga, &result.Other
		if chosen {
			into = &result.Styles
		}
		if *into, err = plan.measure(ctx, each, chosen, progress); err != nil {
			return result, fmt.Errorf("the %s saga: %w", each.Name, err)
		}
	}
	fmt.Fprintln(progress, "adding a step with orders in flight")
	if result.Deploy, err = deploy.Run(ctx); err != nil {
		return result, err
	}
	result.Conclusions = append(differences(result.Styles), outageFindings(result.Styles)...)
	return result, nil
}

func (p Plan) measure(ctx context.Context, s *saga.Saga, chosen bool, progress io.Writer) (styles []*Style, _ error) {
	options := shop.Options{Styles: kit.Styles[:2:2], Saga: s, Workload: p.Workload}
	if chosen && p.Temporal {
		options.Styles, options.Settings.TemporalAddress = kit.Styles, p.TemporalAddress
	}
	err := stack.With(ctx, options.Stack(), func(local *stack.Stack, reach *client.Stack) error {
		for _, system := range reach.Systems {
			styles = append(styles, p.newStyle(shop.Own(system)))
		}
		for round := range p.Rounds {
			for i := range styles {
				style := styles[(i+round)%len(styles)]
				fmt.Fprintf(progress, "%s saga, round %d of %d: %s\n", s.Name, round+1, p.Rounds, style.Name)
				if err := style.round(ctx, p); err != nil {
					return fmt.Errorf("%s: %w", style.Name, err)
				}
			}
		}
		for _, style := range styles {
			err := style.finish(ctx, local)
			if err == nil && chosen {
				err = style.tryOutages(ctx, local, progress)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", style.Name, err)
			}
		}
		return nil
	})
	return styles, err
}

func (p Plan) command() string {
	temporal := "--no-temporal"
	if p.TemporalAddress != "" {
		temporal = "--temporal-address HOST:PORT"
	} else if p.Temporal {
		temporal = "--temporal"
	}
	w := p.Workload
	return fmt.Sprintf("orderflow compare --saga %s --gateway-delay %s --gateway-failures %v --warehouse-delay %s "+
		"--rounds %d --orders %d --seed %d %s",
		p.Saga, w.GatewayDelay, w.GatewayFailures, w.WarehouseDelay, p.Rounds, p.Orders, p.Seed, temporal)
}
