// Package cli gives a binary every command for its own kit.System.
package cli

import (
	"github.com/alecthomas/kong"

	"orderflow/internal/cli"
	"orderflow/internal/cli/command"
	"orderflow/kit"
)

// Main runs the command line, and exits. With several systems, --saga chooses one, and the first is the default.
//
//	func main() { cli.Main(&Bank) }
func Main(systems ...*kit.System) {
	command.Program{
		Description: "Runs, traces and verifies a saga. Start with the command up, or verify.",
		Systems:     systems,
		Grammar: func() (any, []kong.Option) {
			commands, options := cli.New(systems, cli.Extras{})
			return &commands, options
		},
	}.Main()
}
