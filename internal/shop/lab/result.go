package lab

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/audit"
)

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

// Write prints both outcomes side by side.
func (r Result) Write(out io.Writer) {
	rows := [][]string{{"", "variant", "default"}}
	add := func(label string, figure func(*Outcome) string) {
		rows = append(rows, []string{label, figure(r.Variant), figure(r.Default)})
	}
	add("answered 201 during the fault", func(o *Outcome) string { return fmt.Sprintf("%d of %d", o.Accepted, o.Sent) })
	add("time to answer, p50", func(o *Outcome) string { return fmt.Sprintf("%.0f ms", o.AnswerMS) })
	if r.Variant.Stalled != nil {
		add("stalled by the crash", func(o *Outcome) string { return strconv.Itoa(*o.Stalled) })
		add("prepared transactions left", func(o *Outcome) string { return strconv.Itoa(*o.PreparedLeft) })
		add("orders a second, no fault", func(o *Outcome) string { return fmt.Sprintf("%.0f", *o.OrdersPerSecond) })
	}
	add("stored, before it and during it", func(o *Outcome) string { return strconv.Itoa(o.Subjects) })
	add("  shipped", func(o *Outcome) string { return strconv.Itoa(o.Outcomes["shipped"]) })
	add("  unfinished", func(o *Outcome) string { return strconv.Itoa(o.Unfinished) })
	add("violations", func(o *Outcome) string { return strconv.Itoa(len(o.Violations)) })
	for _, kind := range slices.Sorted(maps.Keys(r.Variant.Counts)) {
		add("  "+string(kind), func(o *Outcome) string { return strconv.Itoa(o.Counts[kind]) })
	}
	term.Table(out, rows...)
	if len(r.Variant.Violations) > 0 {
		v := r.Variant.Violations[0]
		fmt.Fprintf(out, "\nFor example, order %s: %s.\n", v.OrderID, v.Detail)
	}
}
