package compare

import (
	"fmt"
	"slices"

	"orderflow/internal/experiment/load"
)

// conclude says what the figures show. Only the first two styles are compared: a third is Temporal.
func conclude(all []*Style) []string {
	a, b := all[0], all[1]
	conclusions := []string{
		contrast("Latency", "ms", "lower", a, b, a.Latency, b.Latency),
		contrast("Time to compensate", "ms", "lower", a, b, a.Compensation, b.Compensation),
		contrast("Throughput", "orders/s", "higher", a, b, a.Throughput, b.Throughput),
		fmt.Sprintf("Work: an order takes %.1f messages and %.1f row writes under %s, and %.1f and %.1f under %s.",
			a.Messages, a.Writes, a.Name, b.Messages, b.Writes, b.Name),
	}
	same := true
	for _, outage := range b.Outages {
		i := slices.IndexFunc(a.Outages, func(other Outage) bool { return other.Down == outage.Down })
		if i < 0 {
			conclusions = append(conclusions, fmt.Sprintf(
				"Outages: %s has one more part to fail. With its %s down, this stalls: %s. This carries on: %s.",
				b.Name, outage.Down, list(outage.Stalls), list(outage.CarriesOn)))
		} else if !slices.Equal(a.Outages[i].Stalls, outage.Stalls) {
			same = false
			conclusions = append(conclusions, fmt.Sprintf("With %s down, %s stalls %s, and %s stalls %s.",
				outage.Down, a.Name, list(a.Outages[i].Stalls), b.Name, list(outage.Stalls)))
		}
	}
	if same {
		conclusions = append(conclusions, "With any of the four services down, the same things stall in both styles.")
	}
	for _, style := range all[2:] {
		conclusions = append(conclusions, fmt.Sprintf(
			"%s finished all %d of its orders. No verdict on speed is drawn from a development server.",
			style.Name, style.Audit.Orders))
	}
	return conclusions
}

// contrast names a winner only if every one of its rounds beat every one of the other's.
func contrast(what, unit, better string, a, b *Style, x, y load.Spread) string {
	if x.Min <= y.Max && y.Min <= x.Max {
		return fmt.Sprintf(
			"%s: the difference is within the spread (%s %.1f %s, %s %.1f), so this run cannot tell them apart.",
			what, a.Name, x.Median, unit, b.Name, y.Median)
	}
	if (x.Median > y.Median) != (better == "higher") {
		a, b, x, y = b, a, y, x
	}
	change := 100 * (x.Median/y.Median - 1)
	return fmt.Sprintf("%s is %.0f%% %s under %s: %.1f %s against %.1f under %s.",
		what, max(change, -change), better, a.Name, x.Median, unit, y.Median, b.Name)
}
