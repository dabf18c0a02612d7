package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"orderflow/internal/experiment/machine"
	"orderflow/internal/serve"
	"orderflow/internal/shop"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack"
)

// contender is orderflow with some settings, or a peer at some concurrency.
type contender struct {
	name        string
	concurrency int
	settings    serve.Settings
	workload    saga.Workload
	// slow gets a fifth of the orders, or it would take most of the run.
	slow bool
}

func (c contender) isPeer() bool { return c.concurrency > 0 }

// Each peer's concurrency is the best that we found: --concurrency tries others.
var contenders = []contender{
	{name: "orderflow"},
	{name: "stock", concurrency: 1, slow: true},
	{name: "tuned", concurrency: 16},
	{name: "dbos", concurrency: 32},
	{name: "unbatched", concurrency: 16},
	{name: "floor", concurrency: 512},
}

var variants = []contender{
	{name: "orderflow-batches-of-one", settings: serve.Settings{BatchSize: 1}},
	{name: "orderflow-plain", concurrency: 1},
	{name: "orderflow-slow-gateway", workload: saga.Workload{GatewayDelay: 200 * time.Millisecond}},
	{name: "orderflow-cdc", settings: serve.Settings{Wiring: serve.Wiring{Relay: "cdc"}}},
	{name: "orderflow-postgres", settings: serve.Settings{Wiring: serve.Wiring{Transport: "postgres"}}},
}

type raceCommand struct {
	Common
	Only        []string `help:"Run only these contenders."`
	Orders      int      `help:"Orders in each round. The default is 5000, or 600 with --quick."`
	Rounds      int      `help:"The default is 3, or 1 with --quick."`
	Paced       int      `help:"Orders in each round's measure of latency. The default is 340, or 60 with --quick."`
	Concurrency int      `help:"Overrides the peers' concurrency, to look for a better one."`
	Chart       string   `type:"path" help:"Also draw the result as SVG in this file."`
}

func (c raceCommand) Run(ctx context.Context) error {
	field := slices.Concat(contenders, variants)
	rounds, orders, paced := 3, 5000, 340
	if c.Quick {
		rounds, orders, paced = 1, 600, 60
	}
	if c.Only != nil {
		for _, name := range c.Only {
			if !slices.ContainsFunc(field, func(each contender) bool { return each.name == name }) {
				return fmt.Errorf("--only: there is no contender %q", name)
			}
		}
		field = slices.DeleteFunc(field, func(each contender) bool { return !slices.Contains(c.Only, each.name) })
	} else if c.Quick {
		field = contenders
	}
	result := raceResult{
		Machine:    machine.Describe(),
		Orders:     cmp.Or(c.Orders, orders),
		Rounds:     cmp.Or(c.Rounds, rounds),
		Paced:      cmp.Or(c.Paced, paced),
		Contenders: map[string]figures{},
	}

	// One PostgreSQL and one RabbitMQ for all. Each run has fresh databases and queues in them.
	servers, err := stack.Start(ctx, shop.Options{
		Executable:       c.Orderflow,
		Stopped:          allParts,
		PostgresSettings: []string{"max_connections=600"},
	}.Stack())
	if err != nil {
		return err
	}
	defer servers.Stop()
	runs := map[string][]run{}
	for round := range result.Rounds {
		for i := range field {
			each := field[(i+round)%len(field)]
			if each.isPeer() {
				each.concurrency = cmp.Or(c.Concurrency, each.concurrency)
			}
			r, err := each.run(ctx, servers, fmt.Sprintf("run_%d_%d", round, i), result.Orders, result.Paced)
			if err != nil {
				return fmt.Errorf("%s: %w", each.name, err)
			}
			fmt.Fprintf(os.Stderr, "round %d of %d: %-23s %6.0f orders/s, %6.0f on a hot SKU, p50 %.1f ms\n",
				round+1, result.Rounds, each.name, r.ordersPerSecond, r.onHotSKU, r.paced.P50)
			runs[each.name] = append(runs[each.name], r)
		}
	}
	for name, each := range runs {
		result.Contenders[name] = summarise(each)
	}
	if c.Chart != "" {
		if err := os.WriteFile(c.Chart, []byte(result.chart()), 0o644); err != nil {
			return err
		}
	}
	if c.JSON {
		return printJSON(result)
	}
	result.write(field)
	return nil
}
