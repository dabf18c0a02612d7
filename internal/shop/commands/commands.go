// Package commands is the command line of orderflow: the commands for any system, and those that only the shop has.
package commands

import (
	"github.com/alecthomas/kong"

	"orderflow/internal/cli"
	"orderflow/internal/cli/command"
	"orderflow/internal/shop/pages"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack"
	"orderflow/kit"
)

type grammar struct {
	Demo demoCommand `cmd:"" group:"Run" help:"Take the tour: six stories on a throw-away stack."`
	cli.Commands
	Completion completionCommand `cmd:"" group:"Run" help:"Print the script that completes commands in your shell."`

	Order orderCommand `cmd:"" group:"Use" help:"Place, show, list and cancel orders."`

	Compare    compareCommand    `cmd:"" group:"Experiment" help:"Measure the styles side by side, on a throw-away stack."`
	Lab        labCommand        `cmd:"" group:"Experiment" help:"See what goes wrong without each safeguard."`
	LabProcess labProcessCommand `cmd:"" hidden:""`
}

// Main runs the process's command line, and exits.
func Main() {
	flags := &saga.Flags{}
	systems := []*kit.System{saga.Short.System(flags), saga.Long.System(flags)}
	command.Program{
		Name:        "orderflow",
		Description: "An order system built on the transactional outbox and sagas. Start with `orderflow demo`.",
		Systems:     systems,
		Grammar: func() (any, []kong.Option) {
			commands, options := cli.New(systems, cli.Extras{Console: pages.Extension, Hints: hints})
			return &grammar{Commands: commands}, options
		},
	}.Main()
}

func hints(local *stack.Stack, program string) (rows [][]string) {
	for _, style := range local.Styles {
		url := local.Manifest.Styles[style][saga.Front].URLs[0]
		rows = append(rows, []string{"  orders API", url + "/orders (" + string(style) + ")"})
	}
	return append(rows, []string{"  try", program + " order place --item book --wait"})
}
