// Package deploy adds the fraud check to a running long saga, one service at a time, and counts the harm.
package deploy

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"orderflow/examples/checkout"
	"orderflow/internal/experiment/load"
	"orderflow/internal/inspect/audit"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/flow"
	"orderflow/internal/saga"
	"orderflow/internal/stack"
	"orderflow/internal/stack/serve"
	"orderflow/services/orders"
	"orderflow/shared/reconnect"
)

const (
	ordersPerSecond = 20
	// betweenDeploys is how long each mixture of versions runs.
	betweenDeploys = 2 * time.Second
)

// Rollout is one way to deploy the change, and what came of it.
type Rollout struct {
	Style   saga.Style  `json:"style"`
	Recipe  string      `json:"recipe"`
	Deploys []string    `json:"deploys"`
	Cost    flow.Change `json:"cost"`

	Orders int `json:"orders"`
	// Checked counts the orders that the new service saw. The earliest go through before it exists.
	Checked int `json:"checked"`
	// Unchecked counts those that it rejected, and whose card was used all the same.
	Unchecked   int   `json:"unchecked"`
	Stuck       int   `json:"stuck"`
	DeadLetters int64 `json:"dead_letters"`

	to checkout.Version
}

// Result is every Rollout.
type Result struct {
	Rollouts []Rollout `json:"rollouts"`
}

// Plans lists the rollouts, with their cost and nothing measured. The obvious one begins with the service
// whose behaviour the change is about.
func Plans() []Rollout {
	plans := []Rollout{
		{Style: saga.Choreography, Recipe: "obvious", Deploys: []string{"fraud", "payments", "inventory"}},
		{
			Style:   saga.Choreography,
			Recipe:  "safe",
			Deploys: []string{"payments", "fraud", "inventory"},
			to:      checkout.V2Expanded,
		},
		{Style: saga.Orchestration, Recipe: "obvious", Deploys: []string{saga.Coordinator, "fraud"}},
		{Style: saga.Orchestration, Recipe: "safe", Deploys: []string{"fraud", saga.Coordinator}},
	}
	for i, plan := range plans {
		plans[i].Cost = flow.Diff(
			saga.Long.Topology(plan.Style, saga.DefaultNamespace, saga.Dependencies{Version: checkout.V1}),
			saga.Long.Topology(plan.Style, saga.DefaultNamespace, saga.Dependencies{Version: plan.to}))
	}
	return plans
}

// Run carries out each rollout in turn, on a throw-away stack.
func Run(ctx context.Context) (Result, error) {
	servers, err := stack.Start(ctx, stack.Options{
		Stopped: saga.Short.Parts(saga.Choreography), PostgresSettings: []string{"max_connections=300"},
	})
	if err != nil {
		return Result{}, err
	}
	defer servers.Stop()
	result := Result{Plans()}
	for i := range result.Rollouts {
		r := &result.Rollouts[i]
		options := stack.Options{
			Styles: []saga.Style{r.Style}, PostgresURL: servers.PostgresURL, Stopped: []string{"fraud"},
			Settings: serve.Settings{
				AMQPURL: servers.Settings.AMQPURL, Namespace: r.Recipe, RetryBase: 10 * time.Millisecond,
				Process: serve.Process{Saga: "long"}, Version: checkout.V1,
				Workload: serve.Workload{GatewayDelay: 100 * time.Millisecond, WarehouseDelay: 300 * time.Millisecond},
			},
		}
		if err := stack.With(ctx, options, func(local *stack.Stack, reach *client.Stack) error {
			return r.run(ctx, local, reach.Systems)
		}); err != nil {
			return result, fmt.Errorf("%s, the %s way: %w", r.Style, r.Recipe, err)
		}
	}
	return result, nil
}

func (r *Rollout) run(ctx context.Context, local *stack.Stack, systems []*client.System) error {
	var both errgroup.Group
	both.Go(func() error {
		_, err := load.Send(ctx, systems[0], load.Plan{
			Orders: 10 * ordersPerSecond, Rate: ordersPerSecond,
			Request: func(i int) orders.Request { return []saga.Story{saga.Ships, saga.Suspected}[i%2].Request },
		})
		return err
	})
	both.Go(func() error {
		for _, name := range r.Deploys {
			reconnect.Pause(ctx, betweenDeploys)
			if err := local.Redeploy(ctx, name, "ORDERFLOW_SAGA_VERSION="+string(r.to)); err != nil {
				return err
			}
		}
		return nil
	})
	if err := both.Wait(); err != nil {
		return err
	}
	report, err := audit.Await(ctx, systems, 8*time.Second, nil)
	if err != nil {
		return err
	}
	r.Orders, r.Stuck, r.DeadLetters = report.Orders, report.Unfinished, report.DeadLetters
	return saga.Long.Scan(ctx, systems[0].DB, nil, func(f saga.Facts) error {
		if f.Cleared || f.Suspected {
			r.Checked++
		}
		if f.Suspected && f.Charges > 0 {
			r.Unchecked++
		}
		return nil
	})
}
