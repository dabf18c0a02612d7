package load

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"orderflow/internal/inspect/client"
	"orderflow/internal/saga"
)

// Result is what a load measured. Latency runs from the time at which an order should have been
// sent, so that a stall counts against every order that it delayed, to its final status.
type Result struct {
	Orders          int     `json:"orders"`
	Seconds         float64 `json:"seconds"`
	OrdersPerSecond float64 `json:"orders_per_second"`
	P50             float64 `json:"p50_ms"`
	P99             float64 `json:"p99_ms"`
	// Latencies has each order's, in milliseconds, and Ends the seconds into the run at which each finished.
	Latencies []float64 `json:"-"`
	Ends      []float64 `json:"-"`
}

// Write prints the result for a person.
func (r Result) Write(out io.Writer) {
	fmt.Fprintf(out, "%d orders finished in %.1f s: %.0f orders/s, p50 %.1f ms, p99 %.1f ms\n",
		r.Orders, r.Seconds, r.OrdersPerSecond, r.P50, r.P99)
}

// Finished returns when each order finished, in the order of IDs; nil for one that has not.
func (s Sent) Finished(ctx context.Context, system *client.System) ([]*time.Time, error) {
	return saga.FinishedAt(ctx, system.DB(saga.Front), s.IDs)
}

// Measure computes the result, once all the orders have finished.
func (s Sent) Measure(ctx context.Context, system *client.System) (Result, error) {
	finished, err := s.Finished(ctx, system)
	if err != nil {
		return Result{}, err
	}
	result := Result{Orders: len(finished)}
	latencies := make([]float64, len(finished))
	for i, at := range finished {
		if at == nil {
			return Result{}, fmt.Errorf("order %s has not finished", s.IDs[i])
		}
		latencies[i] = at.Sub(s.intended[i]).Seconds() * 1000
		result.Ends = append(result.Ends, at.Sub(s.Began).Seconds())
	}
	result.Seconds = slices.Max(result.Ends)
	result.OrdersPerSecond = float64(result.Orders) / result.Seconds
	result.Latencies = latencies
	result.P50, result.P99 = Percentile(latencies, 50), Percentile(latencies, 99)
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
