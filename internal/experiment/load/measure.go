package load

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/client"
)

// Result is what a load measured. Latency runs from the time at which a subject should have begun, so that a stall
// counts against every one that it delayed, to its end. In every system the JSON has the names under which the order
// system released it.
type Result struct {
	Subjects  int     `json:"orders"`
	Seconds   float64 `json:"seconds"`
	PerSecond float64 `json:"orders_per_second"`
	P50       float64 `json:"p50_ms"`
	P99       float64 `json:"p99_ms"`
	// Latencies has each subject's, in milliseconds, and Ends the seconds into the run at which each finished.
	Latencies []float64 `json:"-"`
	Ends      []float64 `json:"-"`

	noun string
}

// Write prints the result for a person.
func (r Result) Write(out io.Writer) {
	fmt.Fprintf(out, "%s finished in %.1f s: %.0f %ss/s, p50 %.1f ms, p99 %.1f ms\n",
		term.Count(r.Subjects, r.noun), r.Seconds, r.PerSecond, r.noun, r.P50, r.P99)
}

// Measure computes the result, once all the subjects have finished.
func (s *Sent) Measure(ctx context.Context, system *client.System) (Result, error) {
	result := Result{Subjects: len(s.IDs), noun: system.Noun()}
	for ids := range slices.Chunk(s.IDs, lookSize) {
		finished, err := s.finished(ctx, system, ids)
		if err != nil {
			return Result{}, err
		}
		for _, id := range ids {
			if finished[id].IsZero() {
				return Result{}, fmt.Errorf("%s %s has not finished", result.noun, id)
			}
			result.Latencies = append(result.Latencies, finished[id].Sub(s.intended[len(result.Ends)]).Seconds()*1000)
			result.Ends = append(result.Ends, finished[id].Sub(s.Began).Seconds())
		}
	}
	result.Seconds = slices.Max(result.Ends)
	result.PerSecond = float64(result.Subjects) / result.Seconds
	result.P50, result.P99 = Percentile(result.Latencies, 50), Percentile(result.Latencies, 99)
	return result, nil
}

// Percentile returns the nearest-rank percentile of values, of which there must be some.
func Percentile(values []float64, percent float64) float64 {
	rank := int(math.Ceil(percent / 100 * float64(len(values))))
	return slices.Sorted(slices.Values(values))[max(rank, 1)-1]
}

// Spread summarises one measurement over several rounds.
type Spread struct {
	Median float64 `json:"median"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
}

// SpreadOf returns the Spread of values, of which there must be some.
func SpreadOf(values []float64) Spread {
	return Spread{Percentile(values, 50), slices.Min(values), slices.Max(values)}
}
