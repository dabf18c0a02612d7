package audit

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"orderflow/internal/cli/term"
	"orderflow/kit"
)

const maxPrinted = 100

// Report is the audit's verdict. In every system its JSON has the names under which the order system released it.
type Report struct {
	Subjects int `json:"orders"`
	// Outcomes counts those that have finished, by how.
	Outcomes   map[string]int `json:"outcomes"`
	Unfinished int            `json:"unfinished"`
	// Shipped and Cancelled repeat two of the Outcomes, in a system that has them.
	Shipped   *int `json:"shipped,omitempty"`
	Cancelled *int `json:"cancelled,omitempty"`
	// UnderWay counts the messages that any service has yet to send or handle, and UnderWayAt does so by service.
	UnderWay    int64            `json:"under_way"`
	UnderWayAt  map[string]int64 `json:"under_way_at"`
	DeadLetters int64            `json:"dead_letters"`
	Violations  []Violation      `json:"violations"`
	Counts      map[kit.Kind]int `json:"violation_counts"`
	// Undecided says that System.Overall, which read several databases, failed while their rows kept changing.
	Undecided bool `json:"undecided,omitempty"`
	// Dormant names the unfinished subjects of styles that are not running.
	Dormant []string `json:"dormant,omitempty"`

	noun string
	// outcomes lists the keys of Outcomes, as the scenarios name them and then as they were met.
	outcomes []string
}

// Violation is one broken guarantee.
type Violation struct {
	kit.Violation
	// Subject is empty if it spans subjects. OrderID repeats it, in a system of orders.
	Subject string `json:"subject,omitempty"`
	OrderID string `json:"order_id,omitempty"`
	// NetCents is the money at stake, if the System says.
	NetCents int64 `json:"net_cents"`

	// stray says that the id has rows, but is no subject. No other command lists such ids.
	stray bool
}

func newReport(spec *kit.System) Report {
	r := Report{
		Outcomes: map[string]int{}, Violations: []Violation{}, Counts: map[kit.Kind]int{},
		UnderWayAt: map[string]int64{}, noun: spec.SubjectNoun(),
	}
	if spec != nil {
		for _, scenario := range spec.Scenarios {
			for _, outcome := range scenario.Ends {
				if outcome != kit.Refused { // such a subject has no rows
					r.addOutcome(outcome, 0)
				}
			}
		}
	}
	return r
}

func (r *Report) count(outcome string) {
	if r.Subjects++; outcome == "" {
		r.Unfinished++
	} else {
		r.addOutcome(outcome, 1)
	}
}

func (r *Report) addOutcome(outcome string, n int) {
	if _, known := r.Outcomes[outcome]; !known {
		r.outcomes = append(r.outcomes, outcome)
	}
	switch r.Outcomes[outcome] += n; outcome {
	case "shipped":
		r.Shipped = new(r.Outcomes[outcome])
	case "cancelled":
		r.Cancelled = new(r.Outcomes[outcome])
	}
}

// Add records violations that are about no one subject.
func (r *Report) Add(found ...kit.Violation) {
	r.addAbout("", kit.Description{}, kit.Verdict{Exists: true, Violations: found})
}

func (r *Report) addAbout(id string, described kit.Description, verdict kit.Verdict) {
	for _, found := range verdict.Violations {
		v := Violation{Violation: found, Subject: id, NetCents: described.Cents, stray: !verdict.Exists}
		if r.noun == "order" {
			v.OrderID = id
		}
		r.Counts[v.Kind]++
		r.Violations = append(r.Violations, v)
	}
}

const undecided = "what spans subjects could not be judged while they were moving; audit again when they have finished"

// Err is nil if no guarantee is broken and all work is finished.
func (r Report) Err() error {
	switch {
	case len(r.Violations) > 0:
		return errors.New("the audit found " + term.Count(len(r.Violations), "violation"))
	case r.Unfinished > 0:
		return fmt.Errorf("%s did not finish; %s says where one waits",
			term.Count(r.Unfinished, r.noun), term.Command("trace ID"))
	case r.UnderWay > 0:
		return fmt.Errorf("%s did not finish; %s says where", term.Count(r.UnderWay, "message"), term.Command("status"))
	case len(r.Dormant) > 0:
		return fmt.Errorf("%ss of a style that is not running did not finish", r.noun)
	case r.Undecided:
		return errors.New(undecided)
	}
	return nil
}

// Summary is the verdict in a line.
func (r Report) Summary() string {
	summary := term.Count(r.Subjects, r.noun) + ": "
	for _, outcome := range r.outcomes {
		summary += fmt.Sprintf("%d %s, ", r.Outcomes[outcome], outcome)
	}
	summary += fmt.Sprintf("%d unfinished. %s, %s.",
		r.Unfinished, term.Count(len(r.Violations), "violation"), term.Count(r.DeadLetters, "dead letter"))
	for _, name := range slices.Sorted(maps.Keys(r.UnderWayAt)) {
		summary += fmt.Sprintf(" %s under way at %s.", term.Count(r.UnderWayAt[name], "message"), name)
	}
	if r.Undecided {
		summary += " Note: " + undecided + "."
	}
	return summary
}

// Write prints the verdict for a person. Ids that are no subjects are all listed, since an operator must settle each
// by hand.
func (r Report) Write(out io.Writer) {
	paint := term.Good
	if len(r.Violations) > 0 {
		paint = term.Bad
	} else if r.Err() != nil || r.DeadLetters > 0 {
		paint = term.Warn
	}
	fmt.Fprintln(out, paint(term.Clean(r.Summary())))
	others := 0
	for _, v := range r.Violations {
		if !v.stray {
			others++
		}
		if v.stray || others <= maxPrinted {
			fmt.Fprintln(out, term.Clean(fmt.Sprintf("  %s: %s", v.Kind, strings.TrimSpace(v.Subject+" "+v.Detail))))
		}
	}
	if others > maxPrinted {
		fmt.Fprintf(out, "  and %d more, which --json lists\n", others-maxPrinted)
	}
	for _, note := range r.Dormant {
		fmt.Fprintln(out, term.Warn(term.Clean(note)))
	}
}
