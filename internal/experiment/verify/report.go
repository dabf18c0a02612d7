package verify

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"strings"

	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/saga"
)

// Address is where `orderflow explore` listens by default.
const Address = "127.0.0.1:8090"

// Result is what `orderflow verify` found. The search stops at the first violation.
type Result struct {
	States     int         `json:"states"`
	Violations []Violation `json:"violations"`
}

// Violation is a broken invariant, with its shortest story.
type Violation struct {
	Finding
	Style    saga.Style    `json:"style"`
	Scenario string        `json:"scenario"`
	Steps    []*trace.Step `json:"steps"`
	// Link opens the story in `orderflow explore`.
	Link string `json:"link"`
}

func (m *Machine) violation(found Finding, path []move) *Violation {
	p := m.Begin()
	for _, mv := range path {
		p.make(mv)
	}
	return &Violation{found, m.Style, m.Scenario.Name, p.Steps(), "http://" + Address + m.Link(p.Path())}
}

// Link is the explorer's page for a path.
func (s Setup) Link(path []string) string {
	query := url.Values{"saga": {s.Saga.Name}, "style": {string(s.Style)}, "scenario": {s.Scenario.Name}}
	if s.Without != "" {
		query.Set("without", s.Without)
	}
	return "/explore?" + query.Encode() + "&path=" + strings.Join(path, ",") // no name needs escaping
}

// Lesson is the Link of a lesson's path, with a safeguard taken away or none.
func (s Setup) Lesson(lesson saga.Lesson, without string) string {
	s.Scenario, s.Without = s.Saga.Model.Scenarios[0], without
	p := New(s).Begin()
	p.Follow(lesson.Cues)
	return s.Link(p.Path())
}

// Run searches each of a saga's scenarios in some styles.
func Run(ctx context.Context, of *saga.Saga, styles []saga.Style, without string, progress io.Writer) (Result, error) {
	result := Result{Violations: []Violation{}}
	for _, style := range styles {
		for _, scenario := range of.Model.Scenarios {
			states, violation, err := New(Setup{of, style, scenario, without}).Search(ctx)
			if err != nil {
				return result, err
			}
			result.States += states
			fmt.Fprintf(progress, "%-14s %-36s %9d states\n", style, scenario.Title, states)
			if violation != nil {
				result.Violations = append(result.Violations, *violation)
				return result, nil
			}
		}
	}
	return result, nil
}

// Write prints the result for a person.
func (r Result) Write(out io.Writer) {
	if len(r.Violations) == 0 {
		fmt.Fprintln(out, term.Good(fmt.Sprintf(
			"In all %d states the invariants hold, and from each the orders can still end.", r.States)))
	}
	for _, v := range r.Violations {
		fmt.Fprintf(out, "\n%s\nThe shortest way there:\n", term.Bad(fmt.Sprintf("%s: %s.", v.Kind, v.Detail)))
		for _, step := range v.Steps {
			step.Write(out, fmt.Sprintf("%3d  ", step.Number), 5)
		}
		fmt.Fprintf(out, "\nTo play it, run `orderflow explore` and open\n%s\n", v.Link)
	}
}
