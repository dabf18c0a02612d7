package trace

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"orderflow/internal/cli/term"
)

// Summary is the subject's Status, with how long it took if that is known, or else the number of steps.
func (t *Trace) Summary() string {
	if t.description.Took > 0 {
		return t.Status + " in " + term.Duration(t.description.Took)
	}
	return cmp.Or(t.Status, term.Count(len(t.Steps), "step"))
}

var awaited = map[State]string{
	Pending:   "not committed: its message has not left the outbox",
	Queued:    "not committed: its message has been published",
	Retrying:  "not committed: it failed, and will be tried again",
	Dead:      "not committed: its message is a DEAD LETTER",
	Discarded: "not committed: its message was discarded",
}

// Words is what the step did, or why nothing can be said.
func (s *Step) Words() string {
	switch {
	case s.State != Done:
		return awaited[s.State]
	case s.Ignored:
		return "ignored: " + s.Did
	case s.Handler == "workflow" && s.Delivery == nil:
		return "chose the next step; its history is in Temporal"
	}
	return cmp.Or(s.Did, "what it changed was not recorded")
}

// Trigger is what began the step.
func (s *Step) Trigger() string { return cmp.Or(s.Heard, s.Handler, "(its trigger was not recorded)") }

// Since is the time from the first step to this one, where both are known.
func (t *Trace) Since(s *Step) string {
	if s.At.IsZero() || t.Steps[0].At.IsZero() {
		return ""
	}
	return term.Duration(max(s.At.Sub(t.Steps[0].At), 0))
}

// WriteSteps prints the timeline. Each line begins with indent.
func (t *Trace) WriteSteps(out io.Writer, indent string) {
	for _, s := range t.Steps {
		s.Write(out, indent+term.Faint(fmt.Sprintf("%2d %8s  ", s.Number, t.Since(s))), len(indent)+13)
	}
	if len(t.Steps) == 0 {
		fmt.Fprintln(out, indent+"No service has an event of it. Events are pruned after --retention.")
	}
}

// Write prints the timeline, what each part holds, and what waits.
func (t *Trace) Write(out io.Writer) {
	t.WriteSteps(out, "")
	for i, held := range t.State {
		label := ""
		if i == 0 {
			label = "now"
		}
		fmt.Fprintf(out, "%11s  %s %s\n", label, term.Name(fmt.Sprintf("%-14s", held.Part)), term.Clean(held.Holds))
	}
	for _, reason := range t.Waiting {
		fmt.Fprintln(out, term.Warn(term.Clean(reason)))
	}
}

// Write prints the step in two lines: after lead, what came in and went out, and then its words.
func (s *Step) Write(out io.Writer, lead string, leadWidth int) {
	flow := s.Trigger()
	if len(s.Emits) > 0 {
		flow += " → " + strings.Join(s.Emits, ", ")
	}
	words := term.Clean(s.Words())
	switch {
	case s.Compensates:
		words = term.Warn("↩ " + words)
	case s.Ignored:
		words = term.Faint(words)
	}
	if len(s.Notes) > 0 {
		words += term.Faint(" (" + strings.Join(s.Notes, ", ") + ")")
	}
	fmt.Fprintf(out, "%s%s %s\n%*s%s\n", lead, term.Name(fmt.Sprintf("%-14s", term.Clean(s.Service))),
		term.Bold(term.Clean(flow)), leadWidth+17, "", words)
}

// WriteMermaid prints a Mermaid sequence diagram.
func (t *Trace) WriteMermaid(out io.Writer) {
	fmt.Fprintln(out, "sequenceDiagram")
	for _, lane := range t.Lanes {
		fmt.Fprintln(out, "    participant", inMermaid(lane))
	}
	for _, s := range t.Steps {
		from, arrow := s.From, "->>"
		if !slices.Contains(t.Lanes, from) {
			from = "outside"
		}
		if s.State != Done {
			arrow = "--x"
		}
		if s.Heard != "" {
			fmt.Fprintf(out, "    %s%s%s: %s\n", inMermaid(from), arrow, inMermaid(s.Service), inMermaid(s.Heard))
		}
		fmt.Fprintf(out, "    Note over %s: %s\n", inMermaid(s.Service), inMermaid(s.Words()))
	}
	fmt.Fprintf(out, "    Note over %s: %s\n", inMermaid(t.Lanes[0]), inMermaid(t.Summary()))
}

// inMermaid writes what could be syntax or markup as a character code.
func inMermaid(text string) string {
	var safe strings.Builder
	for _, r := range term.Clean(text) {
		if strings.ContainsRune("#;<>&%\"`:\\{}", r) {
			fmt.Fprintf(&safe, "#%d;", r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
