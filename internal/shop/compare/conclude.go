package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"orderflow/internal/cli/term"
	"orderflow/internal/experiment/load"
	"orderflow/internal/shop/deploy"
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
	return append(
		found,
		fmt.Sprintf("An order takes %.1f messages and %.1f row writes under %s, and %.1f and %.1f under %s.",
			a.Messages, a.Writes, a.Name, b.Messages, b.Writes, b.Name),
	)
}

func outageFindings(styles []*Style) (found []string) {
	a, b := styles[0], styles[1]
	var same []string
	for _, outage := range b.Outages {
		switch other, shared := a.outageOf(outage.Down); {
		case !shared:
			finding := fmt.Sprintf("Only %s has the %s. While it is down, this stalls: %s.",
				b.Name, outage.Down, list(outage.Stalls))
			if i := slices.IndexFunc(a.Outages,
				func(o Outage) bool { return slices.Equal(o.Stalls, outage.Stalls) }); i >= 0 {
				finding += fmt.Sprintf(" It is one more such part: losing %s stalls the same under %s.",
					a.Outages[i].Down, a.Name)
			}
			found = append(found, finding)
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
	harm := func(r deploy.Rollout) string {
		return fmt.Sprintf("%d cards wrongly used, %d orders stuck and %d dead letters", r.Unchecked, r.Stuck,
			r.DeadLetters)
	}
	return []string{
		"These are judgements, with this run's evidence. How teams work together was not measured.",
		fmt.Sprintf("Choreography wins when messages and capacity are the cost that counts, or when teams release "+
			"apart and the sequence is settled. It has no coordinator to run, own or lose. In the long saga it sends "+
			"%.1f messages an order against %.1f, and none of its services names more than %d types of message, "+
			"against %d. Throughput there: %s; its rounds gave %s orders a second, and orchestration's %s. "+
			"In the short saga it gives up little: its sequence is in %s against %d, with %s to ask against %d.",
			long[0].Messages, long[1].Messages, long[0].HubTypes, long[1].HubTypes, figures[2].gap(long[0], long[1]),
			spread(long[0].Throughput), spread(long[1].Throughput), term.Count(len(short[0].Sequence), "service"),
			len(short[1].Sequence), term.Count(len(short[0].Ask), "place"), len(short[1].Ask)),
		fmt.Sprintf(
			"Orchestration wins when a long saga must be easy to follow, or to change in the middle. There its "+
				"sequence is in %s against %d, with %s to ask against %d (or 1, if orders subscribed to every step). "+
				"The one change that was tried took %d deploys, against %d and a renamed event. Deployed safely, "+
				"choreography left %s. Deployed in the wrong order, with half of %d orders fraudulent, "+
				"it left %s, and orchestration %s.",
			term.Count(len(long[1].Sequence), "service"),
			len(long[0].Sequence),
			term.Count(len(long[1].Ask), "place"),
			len(long[0].Ask),
			len(coordinated.Deploys),
			len(safe.Deploys),
			harm(safe),
			obvious.Orders,
			harm(obvious),
			harm(coordinated),
		),
		"Temporal wins where orchestration does, if you have many such sagas or already run it: timers, retries and " +
			"a history come with it, and the saga is ordinary code. It is a cluster to run or to buy, and workflow " +
			"code must be versioned. No figure here tests that.",
		fmt.Sprintf("Latency decides only if this much matters to you. In the short saga: %s. In the long: %s. "+
			"Outside the rollouts, every style finished all its orders and passed the same audit.",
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
