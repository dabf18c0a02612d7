package main

import (
	"fmt"
	"os"
	"slices"

	"orderflow/internal/cli/term"
	"orderflow/internal/experiment/chart"
	"orderflow/internal/experiment/load"
)

type raceResult struct {
	Machine    string             `json:"machine"`
	Orders     int                `json:"orders"`
	Paced      int                `json:"paced_orders"`
	Rounds     int                `json:"rounds"`
	Contenders map[string]figures `json:"contenders"`
}

type figures struct {
	OrdersPerSecond float64     `json:"orders_per_second"`
	Spread          load.Spread `json:"spread"`
	HotSKU          load.Spread `json:"hot_sku"`
	P50             float64     `json:"p50_ms"`
	P99             float64     `json:"p99_ms"`
	CPU             cpuTime     `json:"cpu_ms_per_order"`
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
	var latencies []float64
	for _, r := range runs {
		latencies = append(latencies, r.paced.Latencies...)
	}
	return figures{
		OrdersPerSecond: throughput.Median,
		Spread:          throughput,
		HotSKU:          over(func(r run) float64 { return r.onHotSKU }),
		P50:             load.Percentile(latencies, 50),
		P99:             load.Percentile(latencies, 99),
		CPU:             median.cpu,
	}
}

func (r raceResult) write(field []contender) {
	fmt.Printf("\n%s, %s each, on %s\n\n", term.Count(r.Rounds, "round"), term.Count(r.Orders, "order"), r.Machine)
	rows := [][]string{{
		"contender", "orders/s", "range", field[0].name + " is", "hot SKU", "p50 ms", "p99 ms",
		"CPU ms/order: services", "gateway", "PostgreSQL", "RabbitMQ",
	}}
	for _, each := range field {
		f := r.Contenders[each.name]
		rows = append(rows, []string{
			each.name,
			fmt.Sprintf("%.0f", f.OrdersPerSecond),
			fmt.Sprintf("%.0f-%.0f", f.Spread.Min, f.Spread.Max),
			fmt.Sprintf("%.2fx", r.Contenders[field[0].name].OrdersPerSecond/f.OrdersPerSecond),
			fmt.Sprintf("%.0f", f.HotSKU.Median),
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
		if f, ran := r.Contenders[each.name]; ran {
			bars = append(bars, chart.Bar{Label: each.name, Spread: f.Spread, Highlight: !each.isPeer()})
		}
	}
	return string(chart.Bars("Completed orders a second: median and range", bars))
}
