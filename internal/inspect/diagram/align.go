package diagram

import (
	"cmp"
	"slices"

	"orderflow/internal/inspect/trace"
)

// Aligned lays traces out so that the same step has the same row in each, and marks the steps that some
// other trace lacks. The rows follow the longest trace.
func Aligned(traces []*trace.Trace) []Drawing {
	var rows []string
	shared := map[string]int{}
	longestFirst := func(a, b *trace.Trace) int { return cmp.Compare(len(b.Steps), len(a.Steps)) }
	for _, t := range slices.SortedStableFunc(slices.Values(traces), longestFirst) {
		next := 0
		for _, step := range t.Steps {
			at := slices.Index(rows, step.Key)
			if at < 0 {
				at, rows = next, slices.Insert(rows, next, step.Key)
			}
			next = max(next, at+1)
			shared[step.Key]++
		}
	}
	drawings := make([]Drawing, len(traces))
	for i, t := range traces {
		d := Drawing{Lanes: t.Lanes, Steps: make([]*trace.Step, len(rows)), Extra: map[*trace.Step]bool{}}
		for _, step := range t.Steps {
			d.Steps[slices.Index(rows, step.Key)] = step
			if shared[step.Key] < len(traces) {
				d.Extra[step] = true
			}
		}
		drawings[i] = d
	}
	return drawings
}
