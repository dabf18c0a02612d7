// Package diagram draws steps as a sequence diagram, with each transaction as a box.
package diagram

import (
	_ "embed"
	"html/template"
	"slices"
	"strings"
	"unicode/utf8"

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
	laneWidth, rowHeight, headHeight = 164, 96, 44
	boxReach                         = 78
	lineLength, maxLines             = 25, 3
)

// Drawing is what to draw.
type Drawing struct {
	Lanes []string
	// Steps has one entry for each row. A nil one leaves its row empty.
	Steps []*trace.Step
	// Extra marks the steps that another drawing beside this one lacks.
	Extra map[*trace.Step]bool
}

type lane struct {
	Name string
	X    int
}

type row struct {
	*trace.Step
	X, Y int
	// The arrow runs from ArrowFrom to ArrowTo, relative to X. Direction is 0 if there is none.
	ArrowFrom, ArrowTo, Direction int
	Lines                         []string
	Below                         string
	Extra                         bool
}

// Sequence draws a trace.
func Sequence(t *trace.Trace) template.HTML { return Drawing{Lanes: t.Lanes, Steps: t.Steps}.SVG() }

// SVG draws each step as a group whose data-step is its Key.
func (d Drawing) SVG() template.HTML {
	lanes := make([]lane, len(d.Lanes))
	for i, name := range d.Lanes {
		lanes[i] = lane{name, i*laneWidth + laneWidth/2}
	}
	xOf := func(service string) int { // what comes from outside enters at the left edge
		if i := slices.Index(d.Lanes, service); i >= 0 {
			return lanes[i].X
		}
		return 0
	}
	var rows []row
	for i, step := range d.Steps {
		if step == nil {
			continue
		}
		r := row{Step: step, X: xOf(step.Service), Y: headHeight + i*rowHeight, Lines: wrap(step.Words())}
		r.Extra, r.Below = d.Extra[step], strings.Join(step.Notes, ", ")
		if step.Heard != "" && step.From != step.Service {
			r.ArrowFrom, r.Direction = xOf(step.From)-r.X, 1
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
	}{len(lanes) * laneWidth, headHeight + len(d.Steps)*rowHeight, lanes, rows})
	return template.HTML(svg.String()) //nolint:gosec // the template escaped it
}

// wrap breaks text into lines that fit a box, and ends with … where some is left out.
func wrap(text string) []string {
	lines := []string{""}
	for word := range strings.FieldsSeq(text) {
		last := &lines[len(lines)-1]
		if utf8.RuneCountInString(word) > lineLength {
			word = string([]rune(word)[:lineLength-1]) + "…"
		}
		switch joined := strings.TrimSpace(*last + " " + word); {
		case utf8.RuneCountInString(joined) <= lineLength:
			*last = joined
		case len(lines) < maxLines:
			lines = append(lines, word)
		default:
			*last += "…"
			return lines
		}
	}
	return lines
}
