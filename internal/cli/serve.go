package cli

import (
	"orderflow/internal/cli/command"
	"orderflow/internal/console"
	"orderflow/internal/inspect/client"
	"orderflow/internal/serve"
	"orderflow/internal/stack/manifest"
	"orderflow/shared/httpapi"
	"orderflow/shared/telemetry"
)

// serveCommand can also serve the console.
type serveCommand struct{ serve.Command }

func (c *serveCommand) Run(e *command.Env, extras Extras) error {
	if httpapi.Fold(c.Service) != manifest.Console {
		return c.Command.Run(e)
	}
	if err := serve.CheckListen(c.Listen); err != nil {
		return err
	}
	flush, err := telemetry.Setup(e, manifest.Console)
	if err != nil {
		return err
	}
	defer flush()
	return Target{}.With(e, func(stack *client.Stack, _ []*client.System) error {
		return console.Run(e, stack, e.Systems, extras.Console, c.HTTP())
	})
}
