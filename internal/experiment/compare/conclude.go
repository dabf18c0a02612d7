package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"orderflow/internal/cli/term"
	"orderflow/internal/experiment/load"
)

// A figure is one measure of speed.
type figure struct {
	name, unit string
	// better is "lower" or "higher".
	better string
	of     func(*Style) load.Spread
}

var figures = []figure{
	{"Latency", "ms", "lower", func(s *Style) load.Spread { return s.Latency }},
	{"Time to compensate", "ms", "lower", func(s *Style) load.Spread { return s.Compensation }},
	{"Throughput", "orders/s", "higher", func(s *Style) load.Spread { return s.Throughput }},
}

// winner is the style whose every round beat every one of the other's, or nil.
func (f figure) winner(a, b *Style) (winner, loser *Style) {
	x, y := f.of(a), f.of(b)
	if x.Min <= y.Max && y.Min <= x.Max {
		return nil, nil
	}
	if (x.Median > y.Median) == (f.better == "higher") {
		return a, b
	}
	return b, a
}

// gap words the difference, in the figure's own unit first.
func (f figure) gap(a, b *Style) string {
	winner, loser := f.winner(a, b)
	if winner == nil {
		return "noise"
	}
	x, y := f.of(winner).Median, f.of(loser).Median
	by := max(x-y, y-x)
	return fmt.Sprintf("%.0f %s (%.0f%%) %s under %s", by, f.unit, 100*by/y, f.better, winner.Name)
}

// differences says what the figures show. Only the first two styles are compared: a third is Temporal.
func differences(styles []*Style) (found []string) {
	a, b := styles[0], styles[1]
	for _, f := range figures {
		sentence := fmt.Sprintf("%s is %s.", f.name, f.gap(a, b))
		if winner, _ := f.winner(a, b); winner == nil {
			sentence = f.name + ": the rounds overlap, so the difference is noise."
		}
		found = append(found, sentence)
	}
	return append(found, fmt.Sprintf("An order takes %.1f messages and %.1f row writes under %s, and %.1f and %.1f under %s.",
		a.Messages, a.Writes, a.Name, b.Messages, b.Writes, b.Name))
}

func outageFindings(styles []*Style) (found []string) {
	a, b := styles[0], styles[1]
	var same []string
	for _, outage := range b.Outages {
		switch other, shared := a.outageOf(outage.Down); {
		case !shared:
			found = append(found, fmt.Sprintf("Only %s has the %s. While it is down, this stalls: %s.",
				b.Name, outage.Down, list(outage.Stalls)))
		case slices.Equal(other.Stalls, outage.Stalls):
			same = append(same, outage.Down)
		default:
			found = append(found, fmt.Sprintf("With %s down, this stalls under %s: %s. Under %s: %s.",
				outage.Down, a.Name, list(other.Stalls), b.Name, list(outage.Stalls)))
		}
	}
	return append(found, fmt.Sprintf("The same things stall in both styles when any of these is down: %s.", list(same)))
}

func (s *Style) outageOf(down string) (Outage, bool) {
	if i := slices.IndexFunc(s.Outages, func(o Outage) bool { return o.Down == down }); i >= 0 {
		return s.Outages[i], true
	}
	return Outage{}, false
}

// whenEachWins is advice, with this run's evidence for each point.
func (r Result) whenEachWins() []string {
	short, long := r.bySaga()
	obvious, safe, coordinated := r.Deploy.Rollouts[0], r.Deploy.Rollouts[1], r.Deploy.Rollouts[2]
	return []string{
		fmt.Sprintf("Choreography wins when the saga is short and settled, or when messages and capacity are the cost "+
			"that counts. In the short saga its sequence is in %s, and %s must be asked where an order is. "+
			"It has one service fewer to run and to own, and in the long saga sends %.1f messages an order against %.1f. "+
			"Throughput there: %s.",
			term.Count(len(short[0].Sequence), "service"), term.Count(len(short[0].Ask), "place"),
			long[0].Messages, long[1].Messages, figures[2].gap(long[0], long[1])),
		fmt.Sprintf("Orchestration wins when the saga is long, or its sequence changes often. In the long saga the "+
			"sequence is in %s against %d, and %s must be asked against %d. Adding a step changed %s against %d. "+
			"Deployed the obvious way, that left %d cards wrongly used, %d orders stuck and %d dead letters, "+
			"against choreography's %d, %d and %d. Choreography's safe recipe left %d, %d and %d.",
			term.Count(len(long[1].Sequence), "service"), len(long[0].Sequence),
			term.Count(len(long[1].Ask), "place"), len(long[0].Ask),
			term.Count(len(coordinated.Cost.Changed), "existing service"), len(obvious.Cost.Changed),
			coordinated.Unchecked, coordinated.Stuck, coordinated.DeadLetters,
			obvious.Unchecked, obvious.Stuck, obvious.DeadLetters, safe.Unchecked, safe.Stuck, safe.DeadLetters),
		"Temporal wins where orchestration does, if you have many such sagas or already run it: timers, retries and " +
			"a history come with it, and the saga is ordinary code. It is a cluster to run or to buy, and workflow " +
			"code must be versioned. This is judgement, and no figure here tests it.",
		fmt.Sprintf("Latency seldom decides. In the short saga the difference is %s, and in the long it is %s. "+
			"Every style finished all its orders and passed the same audit.",
			figures[0].gap(short[0], short[1]), figures[0].gap(long[0], long[1])),
	}
}

func (r Result) bySaga() (short, long []*Style) {
	if r.Styles[0].Saga == "short" {
		return r.Styles, r.Other
	}
	return r.Other, r.Styles
}

func list(items []string) string { return cmp.Or(strings.Join(items, ", "), "nothing") }
