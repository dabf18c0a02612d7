package compare

import (
	"fmt"
	"strings"

	"orderflow/internal/experiment/load"
	"orderflow/internal/shop/deploy"
	"orderflow/kit"
)

// Section is one part of the report, which the terminal, the page and the Markdown each draw their own way.
type Section struct {
	Title, Intro string
	Table        [][]string
	Points       []string
}

// Sections is the report.
func (r Result) Sections() []Section {
	short, long := r.bySaga()
	moves := []*Style{short[0], short[1], long[0], long[1]}
	trend := table(moves, func(s *Style) string { return s.Saga + ", " + string(s.Name) }, speedRows, shapeRows)
	var gaps, caveats []string
	for _, f := range figures {
		gaps = append(gaps, fmt.Sprintf("%s: in the short saga, %s. In the long, %s.",
			f.name, f.gap(short[0], short[1]), f.gap(long[0], long[1])))
	}
	for _, s := range r.Styles {
		if s.Caveat != "" {
			caveats = append(caveats, "* "+s.Caveat+".")
		}
		if s.Name == kit.Temporal {
			caveats = append(caveats,
				"Temporal's messages and rows leave out its own tasks and writes, so they are too low.")
		}
	}
	return []Section{
		{Title: "The workload", Intro: r.workload()},
		{"Speed and work", "Measured. Each figure is the median round, with the lowest and the highest in brackets.",
			table(r.Styles, (*Style).Label, speedRows), append(differences(r.Styles), caveats...)},
		{"Living with it", "Derived from the services' declarations, and from the trace of an order that ships.",
			table(r.Styles, (*Style).Label, shapeRows), shapeNotes},
		{"With one part down", "Measured: what stalls, and how long it takes to catch up. No order is lost.",
			r.outageTable(), append(outageFindings(r.Styles), outageNote)},
		{"From the short saga to the long", "The same workload on both.", trend, gaps},
		{"Adding a step with orders in flight", deploy.Method, r.Deploy.Table(), deployNotes},
		{Title: "Method", Points: r.method()},
		{Title: "When each style wins", Points: r.whenEachWins()},
	}
}

func (r Result) workload() string {
	w := r.Workload
	return fmt.Sprintf("The %s saga, unless a section says otherwise. The short one charges and ships. The long one "+
		"reserves, checks for fraud, authorizes, waits for a warehouse and captures. Each call to the payment gateway "+
		"takes %s, and %g%% of them fail and are retried. The warehouse answers after %s. The styles share their "+
		"business steps, outbox, broker, inbox and retries, so only the sequencing differs.",
		r.Saga, w.GatewayDelay, 100*w.GatewayFailures, w.WarehouseDelay)
}

type row struct {
	label string
	cell  func(*Style) string
}

func spread(s load.Spread) string { return fmt.Sprintf("%.0f (%.0f–%.0f)", s.Median, s.Min, s.Max) }

func counted(names []string) string { return fmt.Sprintf("%d: %s", len(names), list(names)) }

var speedRows = []row{
	{"latency p50, ms", func(s *Style) string { return spread(s.Latency) }},
	{"time to compensate p50, ms", func(s *Style) string { return spread(s.Compensation) }},
	{"orders a second", func(s *Style) string {
		if s.Caveat != "" {
			return "not measured"
		}
		return spread(s.Throughput)
	}},
	{"messages an order", func(s *Style) string { return fmt.Sprintf("%.1f", s.Messages) }},
	{"rows written an order", func(s *Style) string { return fmt.Sprintf("%.1f", s.Writes) }},
}

var shapeRows = []row{
	{"places to ask where an order is", func(s *Style) string { return counted(s.Ask) }},
	{"where the sequence is written", func(s *Style) string { return counted(s.Sequence) }},
	{"types of message", func(s *Style) string { return fmt.Sprint(s.MessageTypes) }},
	{"most types in one service", func(s *Style) string { return fmt.Sprintf("%d: %s", s.HubTypes, s.Hub) }},
	{"parts to run, beside the broker", func(s *Style) string {
		parts := fmt.Sprintf("%d services", s.Services)
		if s.Name == kit.Temporal {
			parts += ", Temporal"
		}
		return parts
	}},
}

var shapeNotes = []string{
	"Under choreography, orders hears of some steps and not of others. Subscribing it, or a read model, to the rest " +
		"would make one place to ask, and change no other service. " +
		"That was not built, and would add deliveries and writes.",
	"A step that nothing waits for, such as an e-mail or analytics, is one new subscriber in every style, " +
		"and changes no existing service.",
}

const outageNote = "Each part ran as one process. Replicas would hide the loss of one, the coordinator's too, " +
	"but not a bad release or the loss of its database."

var deployNotes = []string{
	"A step in the middle of the saga is a hard change for choreography, and this is the only change that was tried. " +
		"The counts follow from this load, and should grow with the time between deploys.",
	"Choreography's safe recipe gives the event a new name, so that no order is heard by both the old and the new " +
		"listener. A further deploy, not run here, removes the old subscription. Orders that go through before the " +
		"last deploy are not checked, in any rollout, and are not counted as harm.",
	"Orchestration's obvious order does no harm because the command waits in a queue until its service exists, " +
		"and because a saga's row names its step. Rows that held a step's position would have needed a migration.",
	"Temporal is not rolled out here. Its replay test shows version 1's histories failing without workflow versioning.",
}

func table(styles []*Style, heading func(*Style) string, groups ...[]row) (rows [][]string) {
	all := []row{{"", heading}}
	for _, group := range groups {
		all = append(all, group...)
	}
	for _, each := range all {
		cells := []string{each.label}
		for _, s := range styles {
			cells = append(cells, each.cell(s))
		}
		rows = append(rows, cells)
	}
	return rows
}

func (r Result) outageTable() [][]string {
	var rows []row
	for _, part := range r.Styles[len(r.Styles)-1].Outages { // the last style has every part
		rows = append(rows, row{part.Down, func(s *Style) string {
			outage, has := s.outageOf(part.Down)
			if !has {
				return "has none"
			}
			return fmt.Sprintf("%s (%.1f s)", list(outage.Stalls), outage.RecoverySeconds)
		}})
	}
	return table(r.Styles, (*Style).Label, rows)
}

func (r Result) method() []string {
	var audits []string
	for _, s := range r.Styles {
		audits = append(audits, fmt.Sprintf("%s, %s", s.Name, s.Audit.Summary()))
	}
	return []string{
		r.Machine + ". Every process, PostgreSQL with fsync on, RabbitMQ with quorum queues and the load share it, " +
			"so throughput here mostly reflects the work that an order costs them all.",
		fmt.Sprintf("There are %d rounds, in which the styles take turns. A difference counts only if every round "+
			"of one style beat every round of the other.", r.Rounds),
		fmt.Sprintf("Latency: %d orders that ship, at %d a second, from the intended send time to the final status. "+
			"Time to compensate: the same for %d that are undone (short: sold out, and refunded; long: declined, "+
			"and the stock released).", pacedOrders, pacedRate, pacedOrders/2),
		fmt.Sprintf("Throughput: %d orders from seed %d, sent as fast as they are taken, until nine in ten have "+
			"finished. Of ten, eight ship, one is declined and one is sold out.", r.Orders, r.Seed),
		"Messages are outbox rows, and writes are PostgreSQL's count of rows inserted, updated and deleted, over all " +
			"those orders.",
		fmt.Sprintf("Outages: one try for each part, with %d orders.", outageOrders),
		"The audits: " + strings.Join(audits, " "),
		fmt.Sprintf("Measured on %s with: %s", r.Date.Format("2 January 2006"), r.Command),
	}
}
