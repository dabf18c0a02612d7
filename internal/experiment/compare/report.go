package compare

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"

	"orderflow/internal/cli/term"
	"orderflow/internal/experiment/chart"
	"orderflow/internal/experiment/load"
	"orderflow/internal/inspect/diagram"
)

// Table holds the figures, with a column for each style.
func (r Result) Table() [][]string {
	rows := [][]string{
		{""}, {"latency p50, ms"}, {"time to compensate p50, ms"}, {"orders a second"},
		{"messages an order"}, {"deliveries an order"}, {"rows written an order"},
	}
	spread := func(s load.Spread) string { return fmt.Sprintf("%.1f (%.1f–%.1f)", s.Median, s.Min, s.Max) }
	for _, s := range r.Styles {
		for i, cell := range []string{s.Label(), spread(s.Latency), spread(s.Compensation), spread(s.Throughput),
			fmt.Sprintf("%.1f", s.Messages), fmt.Sprintf("%.1f", s.Deliveries), fmt.Sprintf("%.1f", s.Writes)} {
			rows[i] = append(rows[i], cell)
		}
	}
	return rows
}

// OutageTable holds the outages.
func (r Result) OutageTable() [][]string {
	rows := [][]string{{"style", "down", "stalls", "carries on", "recovery"}}
	for _, s := range r.Styles {
		for _, o := range s.Outages {
			recovery := fmt.Sprintf("%.1f s", o.RecoverySeconds)
			rows = append(rows, []string{s.Label(), o.Down, list(o.Stalls), list(o.CarriesOn), recovery})
		}
	}
	return rows
}

// Label is the style's name, starred if it has a caveat.
func (s *Style) Label() string {
	if s.Caveat != "" {
		return string(s.Name) + "*"
	}
	return string(s.Name)
}

// Diagram draws the example order.
func (s *Style) Diagram() template.HTML { return diagram.Sequence(s.example) }

// Write prints the result for a terminal.
func (r Result) Write(out io.Writer) {
	for _, table := range [][][]string{r.Table(), r.OutageTable()} {
		fmt.Fprintln(out)
		term.Table(out, table...)
	}
	fmt.Fprintln(out)
	for _, s := range r.Styles {
		if s.Caveat != "" {
			fmt.Fprintln(out, "*", s.Caveat)
		}
	}
	for _, conclusion := range r.Conclusions {
		fmt.Fprintln(out, "-", conclusion)
	}
}

// Charts leaves out the styles whose speed is no evidence.
func (r Result) Charts() []template.HTML {
	draw := func(title string, figure func(*Style) load.Spread) template.HTML {
		var bars []chart.Bar
		for _, s := range r.Styles {
			if s.Caveat == "" {
				bars = append(bars, chart.Bar{Label: string(s.Name), Spread: figure(s), Highlight: true})
			}
		}
		return chart.Bars(title, bars)
	}
	return []template.HTML{
		draw("Latency, ms (lower is better)", func(s *Style) load.Spread { return s.Latency }),
		draw("Time to compensate, ms (lower is better)", func(s *Style) load.Spread { return s.Compensation }),
		draw("Orders a second (higher is better)", func(s *Style) load.Spread { return s.Throughput }),
		draw("Rows written for each order (lower is better)", func(s *Style) load.Spread {
			return load.SpreadOf([]float64{s.Writes})
		}),
	}
}

//go:embed report.html
var page string

var report = template.Must(template.New("").Funcs(template.FuncMap{
	"diagramCSS": func() template.CSS { return template.CSS(diagram.CSS) }, //nolint:gosec // our own file
}).Parse(page))

// WriteHTML writes one page that needs no other file.
func (r Result) WriteHTML(out io.Writer) error { return report.Execute(out, r) }
