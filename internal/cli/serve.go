package cli

import (
	"net"

	"orderflow/internal/console"
	"orderflow/internal/inspect/client"
	"orderflow/internal/stack/manifest"
	"orderflow/internal/stack/serve"
	"orderflow/shared/httpapi"
	"orderflow/shared/runner"
	"orderflow/shared/telemetry"
)

type serveCommand struct {
	Service string `arg:"" help:"A service that orderflow flow lists, or gateway or console."`
	serve.Options
}

func (c *serveCommand) Run(e *env) error {
	c.Service = httpapi.Fold(c.Service)
	if err := checkListen(c.Listen); err != nil {
		return err
	}
	if c.Service == manifest.Console {
		flush, err := telemetry.Setup(e, c.Service)
		if err != nil {
			return err
		}
		defer flush()
		return Target{}.with(e, func(stack *client.Stack, _ []*client.System) error {
			return console.Run(e, stack, c.HTTP())
		})
	}
	if err := c.Check(c.Service); err != nil {
		return usageError{err}
	}
	return serve.Run(e, c.Service, c.Options)
}

func checkListen(address string) (err error) {
	if _, _, err = net.SplitHostPort(address); err != nil {
		err = usage("--listen must be HOST:PORT, such as 127.0.0.1:8081, not %q", address)
	}
	return err
}

type readyCommand struct {
	Listen string `default:"127.0.0.1:8080" help:"The address that the service listens on."`
}

func (c *readyCommand) Run(e *env) error {
	if err := checkListen(c.Listen); err != nil {
		return err
	}
	_, err := runner.Probe(e, httpapi.Client{URL: serve.OwnURL(c.Listen)})
	return err
}
