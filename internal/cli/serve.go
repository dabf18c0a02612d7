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
	Service string `arg:"" help:"orders, billing, fulfillment, notifications, orchestrator, gateway or console."`
	serve.Options
}

func (c *serveCommand) Run(e *env) error {
	c.Service = httpapi.Fold(c.Service)
	if _, _, err := splitListen(c.Listen); err != nil {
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

func splitListen(address string) (host, port string, err error) {
	if host, port, err = net.SplitHostPort(address); err != nil {
		err = usage("--listen must be HOST:PORT, such as 127.0.0.1:8081, not %q", address)
	}
	return host, port, err
}

type readyCommand struct {
	Listen string `default:"127.0.0.1:8080" help:"The address that the service listens on."`
}

func (c *readyCommand) Run(e *env) error {
	host, port, err := splitListen(c.Listen)
	if err != nil {
		return err
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	_, err = runner.Probe(e, "http://"+net.JoinHostPort(host, port))
	return err
}
