package trace

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"orderflow/internal/cli/term"
)

const notesColumn = 62

// Summary is the order's status, with its reason and how long it took.
func (t *Trace) Summary() string {
	summary := string(t.Order.Status)
	if t.Order.Reason != "" {
		summary += " (" + string(t.Order.Reason) + ")"
	}
	if t.Order.FinishedAt != nil {
		summary += " in " + term.Duration(t.Order.FinishedAt.Sub(t.Order.CreatedAt))
	}
	return summary
}

// Write prints the tree, one transaction a line, each line beginning with indent.
func (t *Trace) Write(out io.Writer, indent string) {
	line := func(branch, service, rest string, notes []string) {
		service, rest = term.Clean(service), term.Clean(rest)
		gap := strings.Repeat(" ", max(1, notesColumn-utf8.RuneCountInString(branch+service+rest)))
		fmt.Fprintln(out, indent+term.Faint(branch)+term.Name(service)+rest+gap+term.Faint(strings.Join(notes, ", ")))
	}
	var deliveries func(event *Event, stem string)
	deliveries = func(event *Event, stem string) {
		for i, d := range event.Deliveries {
			branch, below := "├ ", "│ "
			if i == len(event.Deliveries)-1 {
				branch, below = "└ ", "  "
			}
			if len(d.Emitted) == 0 {
				line(stem+branch, d.Service, " "+d.Handler, d.Notes())
			}
			for _, emitted := range d.Emitted {
				line(stem+branch, d.Service, " "+d.Handler+" → "+emitted.Type, append(d.Notes(), emitted.Notes()...))
				deliveries(emitted, stem+below)
			}
		}
	}
	for _, root := range t.Events {
		line("", root.Service, " → "+root.Type, root.Notes())
		deliveries(root, "")
	}
	if len(t.Events) == 0 {
		fmt.Fprintln(out, indent+"Its events are older than the retention, and have been pruned.")
	}
	for _, reason := range t.Waiting {
		fmt.Fprintln(out, indent+term.Warn(term.Clean(reason)))
	}
}

// Notes say what happened to the event in its outbox.
func (e *Event) Notes() []string { return e.Outbox.notes("outbox", "in the outbox") }

// Notes say what happened to the delivery.
func (d *Delivery) Notes() []string {
	notes := d.notes("handled", "not sent yet")
	if d.Duplicates > 0 {
		notes = append(notes, term.Count(d.Duplicates, "duplicate")+" dropped")
	}
	return notes
}

func (p Progress) notes(done, pending string) []string {
	words := map[State]string{
		Done:     done + " " + term.Duration(p.Took()),
		Pending:  pending,
		Queued:   "queued",
		Retrying: "waiting to retry",
		Dead:     "DEAD LETTER",
	}
	notes := []string{words[p.State]}
	if p.Retries > 0 && p.State == Done {
		notes = append(notes, term.Count(p.Retries, "retry"))
	} else if p.Retries > 0 {
		notes = append(notes, term.Count(p.Retries, "failure"))
	}
	return notes
}

// WriteMermaid prints a Mermaid sequence diagram.
func (t *Trace) WriteMermaid(out io.Writer) {
	fmt.Fprintln(out, "sequenceDiagram")
	lanes := map[string]bool{}
	for _, svc := range t.Style.Declarations().Services {
		lanes[svc.Name] = true
		fmt.Fprintln(out, "    participant", svc.Name)
	}
	// A foreign event's type and source are its sender's text, so only declared names are drawn.
	for _, hop := range t.Hops() {
		if hop.Delivery == nil || !lanes[hop.Delivery.Service] {
			continue
		}
		from, arrow := hop.Event.Service, "->>"
		if !lanes[from] {
			from = "outside"
		}
		if hop.Delivery.State != Done {
			arrow = "--x"
		}
		if len(t.Style.Declarations().Subscribers(hop.Event.Type)) > 0 {
			notes := strings.Join(hop.Delivery.Notes(), ", ")
			fmt.Fprintf(out, "    %s%s%s: %s (%s)\n", from, arrow, hop.Delivery.Service, hop.Event.Type, notes)
		}
	}
	fmt.Fprintf(out, "    Note over orders: %s\n", t.Summary())
}
