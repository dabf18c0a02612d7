// Package serve gives a production binary the commands serve and ready, and links none of the tools.
package serve

import (
	"github.com/alecthomas/kong"

	"orderflow/internal/cli/command"
	"orderflow/internal/serve"
	"orderflow/kit"
)

type commands struct {
	Serve serve.Command      `cmd:"" help:"Run one service."`
	Ready serve.ReadyCommand `cmd:"" help:"Exit 0 if the service at --listen is ready: a health check for images with no curl."`
}

// Main runs the command line, and exits. The two commands have the same flags as under cli.Main.
func Main(systems ...*kit.System) {
	command.Program{
		Description: "Runs one service of a saga.",
		Systems:     systems,
		Grammar:     func() (any, []kong.Option) { return &commands{Serve: serve.NewCommand(systems)}, nil },
	}.Main()
}
