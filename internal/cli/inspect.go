package cli

import (
	"fmt"
	"io"
	"net/http"
	"time"

	"orderflow/internal/cli/command"
	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/audit"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/flow"
	"orderflow/internal/inspect/status"
	"orderflow/internal/inspect/trace"
	"orderflow/shared/declaration"
	"orderflow/shared/httpapi"
	"orderflow/shared/service"
)

type statusCommand struct{ Target }

func (c *statusCommand) Run(e *command.Env) error {
	return c.With(e, func(stack *client.Stack, systems []*client.System) error {
		state := status.Read(e, stack, systems)
		return c.Report(e, state, state.Write)
	})
}

type traceCommand struct {
	ID     string `arg:"" help:"The ${noun}'s id: the subject of its events."`
	Format string `enum:"text,json,mermaid" default:"text" help:"One of ${enum}."`
	Target
}

func (c *traceCommand) Run(e *command.Env) error {
	return c.With(e, func(_ *client.Stack, systems []*client.System) error {
		_, t, err := trace.Find(e, systems, c.ID)
		if httpapi.HasStatus(err, http.StatusBadRequest) {
			return command.Usage("%w", err)
		} else if err != nil {
			return err
		}
		return Output{c.JSON || c.Format == "json"}.Report(e, t, func(out io.Writer) {
			if c.Format == "mermaid" {
				t.WriteMermaid(out)
				return
			}
			fmt.Fprintln(out, term.Bold(term.Clean(t.Noun+" "+t.Subject+": "+t.Summary())))
			t.Write(out)
		})
	})
}

type flowCommand struct {
	Chosen
	Format string `enum:"text,mermaid,asyncapi" default:"text" help:"One of ${enum}."`
	Output
}

func (c *flowCommand) Run(e *command.Env) error {
	topology, err := c.topology(e)
	if err != nil {
		return err
	}
	write := flow.WriteText
	switch c.Format {
	case "asyncapi":
		return Output{JSON: true}.Report(e, flow.AsyncAPI(topology), nil)
	case "mermaid":
		write = flow.WriteMermaid
	}
	return c.Report(e, flow.Described(topology), func(out io.Writer) { write(out, topology) })
}

// topology is this program's or, if --dir has another's stack, what the services there have declared.
func (c *flowCommand) topology(e *command.Env) (none service.Topology, _ error) {
	foreign, err := foreignStack(e)
	if err != nil {
		return none, err
	}
	if foreign == nil {
		system, style, err := c.Choose(e)
		if err != nil {
			return none, err
		}
		return system.Declared(style).Topology, nil
	}
	defer foreign.Close()
	systems, err := foreign.Select(c.Style)
	if err != nil {
		return none, err
	}
	if c.Format == "asyncapi" { // a declaration has the events' types, and not their fields
		return none, systems[0].NeedSpec()
	}
	for _, name := range systems[0].Services() {
		if _, err := declaration.Read(e, systems[0].DB(name)); err != nil {
			return none, fmt.Errorf("reading what %s has declared: %w", name, err)
		}
	}
	return systems[0].Topology(), nil
}

type auditCommand struct {
	Wait time.Duration `placeholder:"DURATION" help:"Wait this long for all ${noun}s to finish, and fail if they do not."`
	Target
}

func (c *auditCommand) Run(e *command.Env) error {
	return c.With(e, func(stack *client.Stack, systems []*client.System) error {
		verdict, err := audit.Await(e, systems, c.Wait, nil)
		if err == nil && c.Style == "" {
			verdict.Dormant, err = stack.Dormant(e, e.Systems)
		}
		if err == nil {
			err = c.Report(e, verdict, verdict.Write)
		}
		if err != nil || (c.Wait == 0 && len(verdict.Violations) == 0) {
			return err
		}
		return verdict.Err()
	})
}
