package deploy

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"orderflow/internal/cli/term"
)

// Method says what was done.
const Method = "Version 1 of the long saga has no fraud check, and version 2 has. Orders arrive at 20 a second, " +
	"half of them ones that the check rejects, while one service after another is restarted on version 2. " +
	"As many orders arrive during each restart as after it. " +
	"The cost is derived from the two versions' declarations; the harm is counted."

// Table has a column for each rollout.
func (r Result) Table() [][]string {
	var rows [][]string
	add := func(label string, cell func(Rollout) string) {
		row := []string{label}
		for _, rollout := range r.Rollouts {
			row = append(row, cmp.Or(cell(rollout), "none"))
		}
		rows = append(rows, row)
	}
	list := func(items []string) string { return strings.Join(items, ", ") }
	add("", func(r Rollout) string { return fmt.Sprintf("%s, %s", r.Style, r.Recipe) })
	add("existing services changed", func(r Rollout) string { return list(r.Cost.Changed) })
	add("contracts added", func(r Rollout) string { return fmt.Sprint(len(r.Cost.Contracts)) })
	add("deploys that must be in order", func(r Rollout) string { return list(r.Cost.Order) })
	add("events that change hands", func(r Rollout) string { return list(r.Cost.Handovers) })
	add("deployed", func(r Rollout) string { return list(r.Deploys) })
	add("orders, and those checked", func(r Rollout) string { return fmt.Sprintf("%d, %d", r.Orders, r.Checked) })
	add("rejected, yet the card was used", func(r Rollout) string { return fmt.Sprint(r.Unchecked) })
	add("stuck", func(r Rollout) string { return fmt.Sprint(r.Stuck) })
	add("dead letters", func(r Rollout) string { return fmt.Sprint(r.DeadLetters) })
	return rows
}

// Write prints the result for a terminal, a style at a time.
func (r Result) Write(out io.Writer) {
	for i := 0; i < len(r.Rollouts); i += 2 {
		term.Table(out, Result{r.Rollouts[i : i+2]}.Table()...)
		fmt.Fprintln(out)
	}
	fmt.Fprintln(out, "docs/choosing.md gives the safe recipes, and Temporal's.")
}
