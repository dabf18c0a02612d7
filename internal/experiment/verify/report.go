package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/trace"
	"orderflow/kit"
)

// Address is where explore listens by default.
const Address = "127.0.0.1:8090"

// Plan says what to verify. Only System is needed.
type Plan struct {
	System *kit.System
	// Styles and Scenarios are all that can be verified, unless they are set.
	Styles    []kit.Style
	Scenarios []*kit.Scenario
	Without   *kit.Safeguard
	// MaxStates bounds the search of each scenario.
	MaxStates int
	// Progress gets a line for each scenario.
	Progress io.Writer
}

// Styles lists those of a System's that run in memory.
func Styles(system *kit.System) []kit.Style {
	return slices.DeleteFunc(slices.Clone(system.AllStyles()), func(s kit.Style) bool { return s == kit.Temporal })
}

// Result is what verify found. The search stops at the first violation.
type Result struct {
	System string `json:"system"`
	States int    `json:"states"`
	// Complete says that every scenario that can run in memory was searched to its end, and that there was one.
	Complete    bool        `json:"complete"`
	Scenarios   []Searched  `json:"scenarios"`
	Violations  []Violation `json:"violations"`
	Assumptions []string    `json:"assumptions"`
	LeftOut     []string    `json:"left_out"`

	noun      string
	hasGiven  bool
	maxStates int
}

// Violation is a broken invariant, with its shortest story.
type Violation struct {
	kit.Violation
	Style    kit.Style     `json:"style"`
	Scenario string        `json:"scenario"`
	Steps    []*trace.Step `json:"steps"`
	// Link opens the story in explore.
	Link string `json:"link"`
}

func (p *Play) violation(found kit.Violation) *Violation {
	return &Violation{found, p.Style, p.Scenario.Name, p.Steps(), "http://" + Address + p.Link(p.Path())}
}

// Link is the explorer's page for a path.
func (s Setup) Link(path []string) string {
	query := url.Values{"saga": {s.System.Name}, "style": {string(s.Style)}, "scenario": {s.Scenario.Name}}
	if s.Without != nil {
		query.Set("without", s.Without.Name)
	}
	return "/explore?" + query.Encode() + "&path=" + strings.Join(path, ",") // inLink has made each name safe
}

// Lesson plays a lesson, with the Setup's safeguard taken away or none.
func (s Setup) Lesson(lesson kit.Lesson) (*Play, error) {
	s.Scenario = s.System.ScenariosFor(kit.Verify)[0]
	m, err := New(s)
	if err != nil {
		return nil, err
	}
	p := m.Begin()
	p.Follow(lesson.Cues)
	return p, nil
}

// Run searches each scenario in each style.
func Run(ctx context.Context, plan Plan) (Result, error) {
	if plan.Styles == nil {
		plan.Styles = Styles(plan.System)
	}
	if plan.Scenarios == nil {
		plan.Scenarios = plan.System.ScenariosFor(kit.Verify)
	}
	plan.Progress, plan.MaxStates = cmp.Or(plan.Progress, io.Discard), cmp.Or(plan.MaxStates, DefaultMaxStates)
	r := Result{System: plan.System.Name, noun: plan.System.SubjectNoun(), maxStates: plan.MaxStates}
	r.hasGiven = plan.System.Given != nil ||
		slices.ContainsFunc(plan.Scenarios, func(s *kit.Scenario) bool { return s.Given != nil })
	r.Scenarios, r.Violations, r.Assumptions, r.LeftOut = []Searched{}, []Violation{}, []string{}, []string{}
	for _, style := range plan.Styles {
		first, layout := len(r.Scenarios), plan.System.Declared(style)
		r.Assumptions = withNew(r.Assumptions, assumptions(plan.System, layout)...)
		for _, scenario := range plan.Scenarios {
			if err := r.search(ctx, plan, Setup{plan.System, style, scenario, plan.Without}); err != nil ||
				len(r.Violations) > 0 {
				return r, err
			}
		}
		r.LeftOut = withNew(r.LeftOut, leftOut(layout, r.Scenarios[first:])...)
	}
	r.Complete = len(r.Scenarios) > 0 && !slices.ContainsFunc(r.Scenarios, func(s Searched) bool { return !s.Complete })
	return r, nil
}

func (r *Result) search(ctx context.Context, plan Plan, setup Setup) error {
	m, err := New(setup)
	if errors.Is(err, ErrPlainRequest) {
		r.LeftOut = withNew(r.LeftOut, "The scenario "+setup.Scenario.Name+" was not run, since a request of it "+
			"runs plain SQL.")
		return nil
	} else if err != nil {
		return err
	}
	label := cmp.Or(setup.Scenario.Title, setup.Scenario.Name)
	if len(plan.System.Styles) > 1 {
		label = fmt.Sprintf("%-14s %s", setup.Style, label)
	}
	sometimes := rate.Sometimes{Interval: 5 * time.Second}
	sometimes.Do(func() {}) // a quick search says nothing until it ends
	searched, violation, err := m.Search(ctx, plan.MaxStates, func(states int) {
		sometimes.Do(func() { fmt.Fprintf(plan.Progress, "%-52s %9d states so far\n", term.Clean(label), states) })
	})
	if err != nil {
		return err
	}
	r.States, r.Scenarios = r.States+searched.States, append(r.Scenarios, searched)
	ends := "ends " + strings.Join(searched.Outcomes, " or ")
	switch {
	case violation != nil:
		r.Violations, ends = append(r.Violations, *violation), "a violation"
	case !searched.Complete:
		ends = "stopped at the bound"
	case len(searched.Outcomes) == 0:
		ends = "waits for a plain handler"
	}
	fmt.Fprintf(plan.Progress, "%-52s %9d states; %s\n", term.Clean(label), searched.States, term.Clean(ends))
	return nil
}

func withNew(lines []string, more ...string) []string {
	for _, line := range more {
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// Err is nil if the search was complete, and found nothing.
func (r Result) Err() error {
	switch {
	case len(r.Violations) > 0 && r.Violations[0].Kind == kit.BadCheck:
		return errors.New("a check has a mistake, so nothing is verified")
	case len(r.Violations) > 0:
		return errors.New("an invariant is broken")
	case len(r.Scenarios) == 0:
		return errors.New("nothing was verified: the system has no scenario that can run in memory")
	case !r.Complete:
		return errors.New("the search stopped at its bound, so the system is not verified")
	}
	return nil
}

func (r Result) writeViolation(out io.Writer, v Violation) {
	found := term.Clean(fmt.Sprintf("%s: %s.", v.Kind, v.Detail))
	if fmt.Fprintln(out, "\n"+term.Bad(found)); len(v.Steps) == 0 {
		fmt.Fprintln(out, "That is before any step. No migration runs here, so Given must put in the first rows.")
		return
	}
	fmt.Fprintln(out, "The shortest way there:")
	for _, step := range v.Steps {
		step.Write(out, fmt.Sprintf("%3d  ", step.Number), 5)
	}
	if v.Kind == kit.Unexpected && !r.hasGiven {
		fmt.Fprintln(out, "\nNo migration runs here. If yours insert rows, put them in with the System's Given.")
	}
	fmt.Fprintf(out, "\nTo play it, run %s and open\n%s\n", term.Command("explore"), v.Link)
}

// Write prints the result for a person.
func (r Result) Write(out io.Writer) {
	if len(r.Violations) > 0 {
		r.writeViolation(out, r.Violations[0])
		return
	}
	list := func(heading string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintln(out, "\n"+term.Bold(heading))
		}
		for _, line := range lines {
			fmt.Fprintln(out, "  - "+term.Clean(line))
		}
	}
	list("Assumed", r.Assumptions)
	list("Not checked", r.LeftOut)
	if len(r.Scenarios) > 0 {
		fmt.Fprintln(out, "\n"+r.verdict())
	}
}

func (r Result) verdict() string {
	switch {
	case !r.Complete:
		return term.Warn(fmt.Sprintf("The search of a scenario stops at %d states, or at about %d MB. It found no "+
			"violation until then, and has not checked that each %s can finish. Make the scenario smaller, or raise "+
			"--max-states. A row that grows with each duplicate or retry makes the states endless.",
			r.maxStates, max(leastBytes, r.maxStates*bytesPerState)/1e6, r.noun))
	case slices.ContainsFunc(r.Scenarios, func(s Searched) bool { return s.LeftToPlain > 0 }):
		return term.Warn(fmt.Sprintf("In all %d states that the rules alone can reach, the invariants hold. "+
			"What follows a plain handler is not verified.", r.States))
	}
	return term.Good(fmt.Sprintf("In all %d states the invariants hold, and from each the %ss can still end.",
		r.States, r.noun))
}
