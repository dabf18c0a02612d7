// Package deploy adds the fraud check to a running long saga, one service at a time, and counts the harm.
package deploy

import (
	"context"
	"fmt"
	"time"

	"github.com/lib/pq"
	"golang.org/x/sync/errgroup"

	"orderflow/examples/checkout"
	"orderflow/internal/experiment/load"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/flow"
	"orderflow/internal/inspect/status"
	"orderflow/internal/serve"
	"orderflow/internal/shop"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack"
	"orderflow/kit"
	"orderflow/shared/reconnect"
	"orderflow/shared/service"
)

const (
	ordersPerSecond = 20
	// totalOrders are shared equally among a rollout's phases: the start, each deploy, and the time after each.
	totalOrders = 210
	// timeout ends an experiment whose condition never comes true.
	timeout = 5 * time.Minute
)

// Rollout is one way to deploy the change, and what came of it.
type Rollout struct {
	Style   kit.Style   `json:"style"`
	Recipe  string      `json:"recipe"`
	Deploys []string    `json:"deploys"`
	Cost    flow.Change `json:"cost"`
	Harm

	to checkout.Version
}

// Harm is what became of a rollout's orders.
type Harm struct {
	Orders int `json:"orders"`
	// Checked counts the orders that the new service saw. The earliest go through before it exists.
	Checked int `json:"checked"`
	// Unchecked counts those that it rejected, and whose card was used all the same.
	Unchecked   int   `json:"unchecked"`
	Stuck       int   `json:"stuck"`
	DeadLetters int64 `json:"dead_letters"`
}

// Result is every Rollout.
type Result struct {
	Rollouts []Rollout `json:"rollouts"`
}

// Plans lists the rollouts, with their cost and nothing measured. The obvious one begins with the service
// whose behaviour the change is about.
func Plans() []Rollout {
	plans := []Rollout{
		{Style: kit.Choreography, Recipe: "obvious", Deploys: []string{"fraud", "payments", "inventory"}},
		{
			Style:   kit.Choreography,
			Recipe:  "safe",
			Deploys: []string{"payments", "fraud", "inventory"},
			to:      checkout.V2Expanded,
		},
		{Style: kit.Orchestration, Recipe: "obvious", Deploys: []string{kit.Coordinator, "fraud"}},
		{Style: kit.Orchestration, Recipe: "safe", Deploys: []string{"fraud", kit.Coordinator}},
	}
	for i, plan := range plans {
		plans[i].Cost = flow.Diff(declared(plan.Style, checkout.V1), declared(plan.Style, plan.to))
	}
	return plans
}

func declared(style kit.Style, version checkout.Version) service.Topology {
	return saga.Long.System(saga.Flags{Version: version}.WithDefaults()).Declared(style).Topology
}

// Run carries out each rollout in turn, on a throw-away stack.
func Run(ctx context.Context) (Result, error) {
	servers, err := stack.Start(ctx, shop.Options{
		Stopped: saga.Short.Declared(kit.Choreography).Names(), PostgresSettings: []string{"max_connections=300"},
	}.Stack())
	if err != nil {
		return Result{}, err
	}
	defer servers.Stop()
	result := Result{Plans()}
	for i := range result.Rollouts {
		r := &result.Rollouts[i]
		options := shop.Options{
			Styles: []kit.Style{r.Style}, PostgresURL: servers.PostgresURL, Stopped: []string{"fraud"},
			Settings: serve.Settings{
				AMQPURL: servers.Settings.AMQPURL, Namespace: r.Recipe, RetryBase: 10 * time.Millisecond,
			},
			Saga: saga.Long, Version: checkout.V1,
			GatewayDelay: 100 * time.Millisecond, WarehouseDelay: 300 * time.Millisecond,
		}
		if err := stack.With(ctx, options.Stack(), func(local *stack.Stack, reach *client.Stack) error {
			return r.run(ctx, local, reach.Systems[0])
		}); err != nil {
			return result, fmt.Errorf("%s, the %s way: %w", r.Style, r.Recipe, err)
		}
	}
	return result, nil
}

// run moves from phase to phase on conditions, so that a slow machine gives every mixture of versions as many orders.
func (r *Rollout) run(ctx context.Context, local *stack.Stack, system *client.System) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	phase := func() error { return placeAndReserve(ctx, system, totalOrders/(1+2*len(r.Deploys))) }
	if err := phase(); err != nil {
		return err
	}
	for _, name := range r.Deploys {
		var during errgroup.Group
		during.Go(phase)
		during.Go(func() error { return local.Redeploy(ctx, name, "ORDERFLOW_SAGA_VERSION="+string(r.to)) })
		if err := during.Wait(); err != nil {
			return err
		}
		if err := phase(); err != nil {
			return err
		}
	}
	return r.countAtRest(ctx, system)
}

// placeAndReserve returns once its orders have reached the step after which the versions differ.
func placeAndReserve(ctx context.Context, system *client.System, count int) error {
	sent, err := load.Send(ctx, system, load.Plan{
		Runs: count, Rate: ordersPerSecond,
		Scenario: func(i int) *kit.Scenario { return []saga.Story{saga.Ships, saga.Suspected}[i%2].Scenario() },
	})
	if err != nil {
		return err
	}
	return client.Until(ctx, system.DB(saga.Long.Stock.Service), 20*time.Millisecond,
		`SELECT count(*) = $2 FROM reservations WHERE order_id = ANY ($1)`, pq.StringArray(sent.IDs), count)
}

// countAtRest waits until two looks agree, with no message under way and no parcel awaited.
func (r *Rollout) countAtRest(ctx context.Context, system *client.System) error {
	for wasAtRest := false; reconnect.Pause(ctx, 500*time.Millisecond); {
		state := status.ReadSystem(ctx, system)
		now, atRest := Harm{}, state.Ready && state.UnderWay() == 0
		for _, svc := range state.Services {
			now.DeadLetters += svc.DeadLetters
		}
		if err := shop.Own(system).ScanFacts(ctx, nil, func(f saga.Facts) error {
			now.count(f)
			atRest = atRest && f.Awaits == ""
			return nil
		}); err != nil {
			return err
		}
		if atRest && wasAtRest && now == r.Harm {
			return nil
		}
		r.Harm, wasAtRest = now, atRest
	}
	return fmt.Errorf("the orders did not come to rest: %w", ctx.Err())
}

func (h *Harm) count(f saga.Facts) {
	h.Orders++
	if f.Cleared || f.Suspected {
		h.Checked++
	}
	if f.Suspected && f.Charges > 0 {
		h.Unchecked++
	}
	if !f.Finished() {
		h.Stuck++
	}
}
