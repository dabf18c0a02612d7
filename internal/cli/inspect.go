package cli

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/audit"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/flow"
	"orderflow/internal/inspect/status"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/saga"
	"orderflow/internal/stack/serve"
	"orderflow/shared/httpapi"
)

type statusCommand struct{ Target }

func (c *statusCommand) Run(e *env) error {
	return c.with(e, func(stack *client.Stack, systems []*client.System) error {
		state := status.Read(e, stack, systems)
		return report(e, c.Output, state, state.Write)
	})
}

type traceCommand struct {
	ID     string `arg:"" help:"The order's id, or in another system the subject of its events."`
	Format string `enum:"text,json,mermaid" default:"text" help:"One of ${enum}."`
	Target
}

func (c *traceCommand) Run(e *env) error {
	return c.with(e, func(_ *client.Stack, systems []*client.System) error {
		system, subject, heading := systems[0], strings.TrimSpace(c.ID), ""
		if system.Saga != nil {
			found, order, err := client.Locate(e, systems, c.ID)
			if httpapi.HasStatus(err, http.StatusBadRequest) {
				return usageError{err}
			} else if err != nil {
				return err
			}
			system, subject, heading = found, string(order.ID), "order "
		}
		t, err := trace.Read(e, system, subject)
		if err != nil {
			return err
		}
		return report(e, Output{c.JSON || c.Format == "json"}, t, func(out io.Writer) {
			if c.Format == "mermaid" {
				t.WriteMermaid(out)
				return
			}
			fmt.Fprintln(out, term.Bold(heading+term.Clean(subject)+": "+t.Summary()))
			t.Write(out)
		})
	})
}

type flowCommand struct {
	serve.Process
	Style  saga.Style `default:"choreography" help:"choreography, orchestration or temporal."`
	Format string     `enum:"text,mermaid,asyncapi" default:"text" help:"One of ${enum}."`
	Output
}

func (c *flowCommand) Run(e *env) error {
	topology, write := c.Saga.Saga().Declarations(c.Style), flow.WriteText
	switch c.Format {
	case "asyncapi":
		return report(e, Output{JSON: true}, flow.AsyncAPI(topology), nil)
	case "mermaid":
		write = flow.WriteMermaid
	}
	return report(e, c.Output, flow.Reactions(topology), func(out io.Writer) { write(out, topology) })
}

type auditCommand struct {
	Wait time.Duration `placeholder:"DURATION" help:"Wait this long for all orders to finish, and fail if they do not."`
	Target
}

func (c *auditCommand) Run(e *env) error {
	return c.with(e, func(stack *client.Stack, systems []*client.System) error {
		verdict, err := audit.Await(e, systems, c.Wait, nil)
		if err == nil && c.Style == "" {
			verdict.Dormant, err = stack.Dormant(e)
		}
		if err == nil {
			err = report(e, c.Output, verdict, verdict.Write)
		}
		if err != nil || (c.Wait == 0 && len(verdict.Violations) == 0) {
			return err
		}
		return verdict.Err()
	})
}
