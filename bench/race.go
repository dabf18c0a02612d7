package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"orderflow/internal/chart"
	"orderflow/internal/load"
	"orderflow/internal/machine"
	"orderflow/internal/serve"
	"orderflow/internal/stack"
	"orderflow/internal/term"
)

// contender is orderflow with some settings, or a peer at some concurrency.
type contender struct {
	name        string
	concurrency int
	settings    serve.Settings
}

func (c contender) isPeer() bool { return c.concurrency > 0 }

// Each peer's concurrency is the best of 8, 16, 32 and 64.
var contenders = []contender{
	{name: "orderflow"},
	{name: "stock", concurrency: 1},
	{name: "tuned", concurrency: 32},
	{name: "dbos", concurrency: 32},
	{name: "floor", concurrency: 16},
}

var variants = []contender{
	{name: "orderflow-slow-gateway", settings: serve.Settings{GatewayDelay: 200 * time.Millisecond}},
	{name: "orderflow-cdc", settings: serve.Settings{Wiring: serve.Wiring{Relay: "cdc"}}},
	{name: "orderflow-postgres", settings: serve.Settings{Wiring: serve.Wiring{Transport: "postgres"}}},
}

type raceCommand struct {
	Common
	Only        []string `help:"Run only these contenders."`
	Orders      int      `help:"Orders in each round. The default is 5000, or 600 with --quick."`
	Rounds      int      `help:"The default is 3, or 1 with --quick."`
	Concurrency int      `help:"Overrides the peers' concurrency, to look for a better one."`
	Chart       string   `type:"path" help:"Also draw the result as SVG in this file."`
}

type raceResult struct {
	Machine    string             `json:"machine"`
	Orders     int                `json:"orders"`
	Rounds     int                `json:"rounds"`
	Contenders map[string]figures `json:"contenders"`
}

type figures struct {
	OrdersPerSecond float64     `json:"orders_per_second"`
	Spread          load.Spread `json:"spread"`
	P50             float64     `json:"p50_ms"`
	P99             float64     `json:"p99_ms"`
	CPU             cpuTime     `json:"cpu_ms_per_order"`
}

func (c raceCommand) Run(ctx context.Context) error {
	field := slices.Concat(contenders, variants)
	rounds, orders, paced := 3, 5000, 160
	if c.Quick {
		rounds, orders, paced = 1, 600, 60
	}
	if c.Only != nil {
		field = slices.DeleteFunc(field, func(each contender) bool { return !slices.Contains(c.Only, each.name) })
	} else if c.Quick {
		field = contenders
	}
	result := raceResult{
		Machine:    machine.Describe(),
		Orders:     cmp.Or(c.Orders, orders),
		Rounds:     cmp.Or(c.Rounds, rounds),
		Contenders: map[string]figures{},
	}

	// One PostgreSQL and one RabbitMQ for all. Each run has fresh databases and queues in them.
	servers, err := stack.Start(ctx, stack.Options{
		Executable:       c.Orderflow,
		Stopped:          allParts,
		PostgresSettings: []string{"max_connections=600"},
	})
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
			r, err := each.run(ctx, servers, fmt.Sprintf("run_%d_%d", round, i), result.Orders, paced)
			if err != nil {
				return fmt.Errorf("%s: %w", each.name, err)
			}
			fmt.Fprintf(os.Stderr, "round %d of %d: %-23s %6.0f orders/s, p50 %.1f ms\n",
				round+1, result.Rounds, each.name, r.ordersPerSecond, r.paced.P50)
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

func summarise(runs []run) figures {
	over := func(value func(run) float64) load.Spread {
		values := make([]float64, len(runs))
		for i, r := range runs {
			values[i] = value(r)
		}
		return load.SpreadOf(values)
	}
	throughput := over(func(r run) float64 { return r.ordersPerSecond })
	median := runs[slices.IndexFunc(runs, func(r run) bool { return r.ordersPerSecond == throughput.Median })]
	return figures{
		OrdersPerSecond: throughput.Median,
		Spread:          throughput,
		P50:             over(func(r run) float64 { return r.paced.P50 }).Median,
		P99:             over(func(r run) float64 { return r.paced.P99 }).Median,
		CPU:             median.cpu,
	}
}

func (r raceResult) write(field []contender) {
	fmt.Printf("\n%s, %s each, on %s\n\n", term.Count(r.Rounds, "round"), term.Count(r.Orders, "order"), r.Machine)
	rows := [][]string{{
		"contender", "orders/s", "range", "orderflow is", "p50 ms", "p99 ms",
		"CPU ms/order: services", "gateway", "PostgreSQL", "RabbitMQ",
	}}
	for _, each := range field {
		f := r.Contenders[each.name]
		rows = append(rows, []string{
			each.name,
			fmt.Sprintf("%.0f", f.OrdersPerSecond),
			fmt.Sprintf("%.0f-%.0f", f.Spread.Min, f.Spread.Max),
			fmt.Sprintf("%.2fx", r.Contenders["orderflow"].OrdersPerSecond/f.OrdersPerSecond),
			fmt.Sprintf("%.1f", f.P50),
			fmt.Sprintf("%.1f", f.P99),
			fmt.Sprintf("%.2f", f.CPU.Services),
			fmt.Sprintf("%.2f", f.CPU.Gateway),
			fmt.Sprintf("%.2f", f.CPU.Postgres),
			fmt.Sprintf("%.2f", f.CPU.RabbitMQ),
		})
	}
	term.Table(os.Stdout, rows...)
}

func (r raceResult) chart() string {
	var bars []chart.Bar
	for _, each := range contenders {
		spread := r.Contenders[each.name].Spread
		bars = append(bars, chart.Bar{Label: each.name, Spread: spread, Highlight: !each.isPeer()})
	}
	return string(chart.Bars("Completed orders a second: median and range", bars))
}
