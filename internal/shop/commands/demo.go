package commands

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"orderflow/internal/cli"
	"orderflow/internal/cli/command"
	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/client"
	"orderflow/internal/serve"
	"orderflow/internal/shop/demo"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack"
	"orderflow/kit"
)

type demoCommand struct {
	cli.Chosen
	Keep  bool `help:"Leave the stack and its console running until Ctrl-C."`
	Story *int `placeholder:"N" help:"Tell only this story, from 1 to 6."`
	Pause bool `help:"Wait for Enter between stories."`
	serve.Wiring
	cli.Output
}

func (c *demoCommand) Run(e *command.Env, extras cli.Extras) error {
	plan := demo.Plan{Only: *cmp.Or(c.Story, new(0))}
	if c.Story != nil && (plan.Only < 1 || plan.Only > demo.Stories) {
		return command.Usage("--story must be from 1 to %d", demo.Stories)
	}
	if c.Pause {
		plan.Pause = os.Stdin
	}
	system, style, err := c.Choose(e)
	if err != nil {
		return err
	}
	options := stack.Options{
		System: system, Flags: saga.Flags{}.WithDefaults(), Styles: []kit.Style{style},
		Settings: serve.Settings{Wiring: c.Wiring}, Console: c.Keep,
	}
	return cli.WithStack(e, options, func(local *stack.Stack, reach *client.Stack) error {
		out := c.Narration(e)
		result, err := demo.Run(e, reach, plan, out)
		if err != nil {
			return err
		}
		if err := errors.Join(result.Err(), c.Report(e, result, writeNextSteps)); err != nil || !c.Keep {
			return err
		}
		extras.Keep(e, out, local)
		return nil
	})
}

func writeNextSteps(out io.Writer) {
	fmt.Fprintln(out, "\n"+term.Bold("What to try next")+" (scripts/demo.sh builds the command as bin/orderflow)")
	term.Table(out,
		[]string{"   orderflow up", "a stack of your own, with a live console to break it from"},
		[]string{"   orderflow explore", "play the broker: choose which message arrives next"},
		[]string{"   orderflow chaos", "orders under random crashes, then the audit"},
		[]string{"   orderflow compare", "choreography against orchestration, measured"},
		[]string{"   orderflow lab", "what goes wrong without the outbox"})
}
