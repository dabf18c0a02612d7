// Package flow draws who reacts to what, from the services' own declarations.
package flow

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"orderflow/internal/cli/term"
	"orderflow/shared/events"
	"orderflow/shared/service"
)

// Reaction is one handler, request or job.
type Reaction struct {
	Service string   `json:"service"`
	To      string   `json:"reacts_to"`
	Handler string   `json:"handler,omitempty"`
	Emits   []string `json:"emits"`
	// Unsubscribed are those of Emits that no service subscribes to.
	Unsubscribed []string `json:"unsubscribed,omitempty"`
}

// Reactions lists all that the services do.
func Reactions(topology service.Topology) (all []Reaction) {
	for _, svc := range topology.Services {
		for _, trigger := range svc.Triggers {
			all = append(all, Reaction{Service: svc.Name, To: trigger.Name, Emits: Types(trigger.Emits)})
		}
		for _, handler := range svc.Handlers {
			all = append(all, Reaction{
				Service: svc.Name, To: handler.Consumes.Type(), Handler: handler.Name, Emits: Types(handler.Emits),
			})
		}
	}
	return all
}

// Described is Reactions, with Unsubscribed filled in.
func Described(topology service.Topology) []Reaction {
	all := Reactions(topology)
	for i := range all {
		all[i].Unsubscribed = Unsubscribed(topology, all[i].Emits)
	}
	return all
}

// Unsubscribed returns those of some types that no service subscribes to.
func Unsubscribed(topology service.Topology, types []string) []string {
	return slices.DeleteFunc(slices.Clone(types), func(t string) bool { return topology.Subscribers(t) != nil })
}

// Types returns the events' types.
func Types(emitted []events.Event) []string {
	names := make([]string, len(emitted))
	for i, event := range emitted {
		names[i] = event.Type()
	}
	return names
}

// Edge is the event types that go from one service to another.
type Edge struct {
	From, To string
	Types    []string
}

// Edges lists the pairs of services between which events pass.
func Edges(topology service.Topology) (all []Edge) {
	for _, from := range topology.Services {
		for _, to := range topology.Services {
			edge := Edge{From: from.Name, To: to.Name}
			for _, event := range from.Emits() {
				if _, handled := to.HandlerFor(event.Type()); handled {
					edge.Types = append(edge.Types, event.Type())
				}
			}
			if edge.Types != nil {
				all = append(all, edge)
			}
		}
	}
	return all
}

// WriteText prints the reactions as a table.
func WriteText(out io.Writer, topology service.Topology) {
	rows := [][]string{{"service", "reacts to", "handler", "may emit"}}
	for _, r := range Reactions(topology) {
		rows = append(rows, []string{r.Service, r.To, r.Handler, strings.Join(r.Emits, ", ")})
	}
	term.Table(out, rows...)
	for _, svc := range topology.Services {
		for _, unheard := range Unsubscribed(topology, Types(svc.Emits())) {
			fmt.Fprintf(out, "No service subscribes to %s, which %s emits.\n",
				term.Clean(unheard), term.Clean(svc.Name))
		}
	}
}

var inLabel = strings.NewReplacer(`"`, "#34;", "#", "#35;", "<", "#60;", ">", "#62;", "`", "#96;")

// WriteMermaid prints a Mermaid flowchart.
func WriteMermaid(out io.Writer, topology service.Topology) {
	fmt.Fprintln(out, "flowchart LR")
	for _, svc := range topology.Services {
		var triggers []string
		for _, trigger := range svc.Triggers {
			triggers = append(triggers, inLabel.Replace(term.Clean(trigger.Name)))
		}
		if triggers != nil {
			fmt.Fprintf(out, "    %s_in([\"%s\"]) -.-> %[1]s\n", svc.Name, strings.Join(triggers, "<br>"))
		}
	}
	for _, edge := range Edges(topology) {
		fmt.Fprintf(out, "    %s -- \"%s\" --> %s\n", edge.From, strings.Join(edge.Types, "<br>"), edge.To)
	}
	for _, svc := range topology.Services {
		if unheard := Unsubscribed(topology, Types(svc.Emits())); len(unheard) > 0 {
			fmt.Fprintf(out, "    %s -. \"%s\" .-> %[1]s_out([\"no subscriber\"])\n",
				svc.Name, strings.Join(unheard, "<br>"))
		}
	}
}
