package cli

import (
	"fmt"
	"io"
	"time"

	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/audit"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/flow"
	"orderflow/internal/inspect/status"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/styles"
	"orderflow/services/orders"
)

type statusCommand struct{ Target }

func (c *statusCommand) Run(e *env) error {
	return c.with(e, func(stack *client.Stack, systems []*client.System) error {
		state := status.Read(e, stack, systems)
		return report(e, c.Output, state, state.Write)
	})
}

type traceCommand struct {
	OneOrder
	Format string `enum:"text,json,mermaid" default:"text" help:"One of ${enum}."`
}

func (c *traceCommand) Run(e *env) error {
	return c.withOrder(e, func(system *client.System, order orders.Order) error {
		t, err := trace.Read(e, system, order.ID)
		if err != nil {
			return err
		}
		return report(e, Output{c.JSON || c.Format == "json"}, t, func(out io.Writer) {
			if c.Format == "mermaid" {
				t.WriteMermaid(out)
				return
			}
			fmt.Fprintln(out, term.Bold("order "+string(order.ID)+": "+t.Summary()))
			t.Write(out, "")
		})
	})
}

type flowCommand struct {
	Style  styles.Style `default:"choreography" help:"choreography, orchestration or temporal."`
	Format string       `enum:"text,mermaid,asyncapi" default:"text" help:"One of ${enum}."`
	Output
}

func (c *flowCommand) Run(e *env) error {
	topology, write := c.Style.Declarations(), flow.WriteText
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
	return c.with(e, func(_ *client.Stack, systems []*client.System) error {
		verdict, err := audit.Await(e, systems, c.Wait, nil)
		if err == nil {
			err = report(e, c.Output, verdict, verdict.Write)
		}
		if err != nil || (c.Wait == 0 && verdict.Broken() == 0) {
			return err
		}
		return verdict.Err()
	})
}
