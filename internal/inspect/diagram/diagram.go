// Package diagram draws an order's trace as a sequence diagram, with each transaction as a box.
package diagram

import (
	_ "embed"
	"html/template"
	"slices"
	"strings"

	"orderflow/internal/inspect/trace"
)

// CSS holds the colours of both themes and the diagram's looks, for any page that shows one.
//
//go:embed diagram.css
var CSS string

//go:embed diagram.svg.tmpl
var source string

var drawing = template.Must(template.New("").Parse(source))

const (
	laneWidth, rowHeight, headHeight = 164, 80, 44
	boxReach                         = 76
)

type lane struct {
	Name string
	X    int
}

type row struct {
	Step, X, Y int
	// The arrow runs from ArrowFrom to ArrowTo, relative to X. Direction is 0 if there is none.
	ArrowFrom, ArrowTo, Direction int
	Label, Name                   string
	Notes                         []string
	State                         trace.State
	Inbox, Outbox, Compensation   bool
}

// Sequence draws a trace. Each transaction is a group whose data-step is its number in t.Hops(), from 1.
func Sequence(t *trace.Trace) template.HTML {
	var lanes []lane
	for i, svc := range t.Style.Declarations().Services {
		lanes = append(lanes, lane{svc.Name, i*laneWidth + laneWidth/2})
	}
	xOf := func(service string) int { // what comes from outside enters at the left edge
		if i := slices.IndexFunc(lanes, func(l lane) bool { return l.Name == service }); i >= 0 {
			return lanes[i].X
		}
		return 0
	}
	var rows []row
	for i, hop := range t.Hops() {
		r := row{
			Step:         i + 1,
			X:            max(xOf(hop.Event.Service), lanes[0].X),
			Y:            headHeight + i*rowHeight,
			State:        trace.Done,
			Compensation: hop.Compensates(),
		}
		if d := hop.Delivery; d == nil {
			r.Name, r.Notes = hop.Event.Type, hop.Event.Notes()
			r.Outbox = true
		} else {
			r.X, r.State = xOf(d.Service), d.State
			r.Label, r.Name, r.Notes = hop.Event.Type, d.Handler, d.Notes()
			r.Inbox, r.Outbox = true, len(d.Emitted) > 0
			r.ArrowFrom = xOf(hop.Event.Service) - xOf(d.Service)
			r.Direction = 1
			if r.ArrowFrom > 0 {
				r.Direction = -1
			}
			r.ArrowTo = -r.Direction * boxReach
		}
		rows = append(rows, r)
	}
	var svg strings.Builder
	_ = drawing.Execute(&svg, struct { // into memory
		Width, Height int
		Lanes         []lane
		Rows          []row
	}{len(lanes) * laneWidth, headHeight + len(rows)*rowHeight, lanes, rows})
	return template.HTML(svg.String()) //nolint:gosec // the template escaped it
}
