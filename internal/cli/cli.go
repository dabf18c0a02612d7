// Package cli is the command line: it parses flags, calls the package that does the work, and prints.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"

	"orderflow/internal/cli/term"
	"orderflow/internal/experiment/verify"
	"orderflow/internal/inspect/client"
)

type commands struct {
	Dir string `default:"${dir}" type:"path" help:"The folder of the stack that up runs and the commands reach. Throw-away stacks do not use it."`

	Version kong.VersionFlag `env:"-" help:"Print the version."`

	Demo    demoCommand    `cmd:"" group:"Run" help:"Take the tour: six stories on a throw-away stack."`
	Up      upCommand      `cmd:"" group:"Run" help:"Run a stack in the foreground until Ctrl-C. Its data stays in --dir."`
	Serve   serveCommand   `cmd:"" group:"Run" help:"Run one service, as compose and real deployments do."`
	Install installCommand `cmd:"" group:"Run" help:"Install the servers that a local stack needs, if they are missing."`

	Completion completionCommand `cmd:"" group:"Run" help:"Print the script that completes commands in your shell."`

	Order  orderCommand  `cmd:"" group:"Use" help:"Place, show, list and cancel orders."`
	Status statusCommand `cmd:"" group:"Use" help:"Show what is up, and where work is waiting."`
	Trace  traceCommand  `cmd:"" group:"Use" help:"Show what each transaction of one order did, and where it waits."`
	Flow   flowCommand   `cmd:"" group:"Use" help:"Show who reacts to what. Needs no running stack."`

	Audit     auditCommand     `cmd:"" group:"Operate" help:"Check the guarantees across all databases and the gateway's ledger."`
	DLQ       dlqCommand       `cmd:"" group:"Operate" name:"dlq" help:"Inspect, replay and discard dead letters."`
	Republish republishCommand `cmd:"" group:"Operate" help:"Send retained events again, after the broker lost data or a database was restored."`
	Ready     readyCommand     `cmd:"" group:"Operate" help:"Exit 0 if the service at --listen is ready: a health check for images with no curl."`

	Fault faultCommand `cmd:"" group:"Experiment" help:"Stop, start or kill a part of a local stack."`
	Load  loadCommand  `cmd:"" group:"Experiment" help:"Drive a running stack, and report throughput and latency."`
	Chaos chaosCommand `cmd:"" group:"Experiment" help:"Place orders under random faults on a throw-away stack, then audit."`

	Verify  verifyCommand  `cmd:"" group:"Experiment" help:"Check the saga in every order of delivery. Needs no server."`
	Explore exploreCommand `cmd:"" group:"Experiment" help:"Serve the page on which you play the broker. Needs no server."`

	Compare    compareCommand    `cmd:"" group:"Experiment" help:"Measure the styles side by side, on a throw-away stack."`
	Lab        labCommand        `cmd:"" group:"Experiment" help:"See what goes wrong without each safeguard."`
	LabProcess labProcessCommand `cmd:"" hidden:""`
}

// env is what every command gets.
type env struct {
	context.Context
	dir            string
	stdout, stderr io.Writer
}

// usageError is a mistake in the command line.
type usageError struct{ error }

func usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Run carries out a command line, and returns the exit code.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var root commands
	helped := false
	parser := kong.Must(&root,
		kong.Name("orderflow"),
		kong.Description("An order system built on the transactional outbox and sagas. Start with `orderflow demo`."),
		kong.Writers(stdout, stderr),
		kong.Exit(func(int) { helped = true }),
		kong.DefaultEnvars("ORDERFLOW"),
		kong.Vars{"dir": defaultDir(), "explorer": verify.Address, "version": version()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 120}),
	)
	if kongplete.Complete(parser); helped { // a shell asked what may come next
		return 0
	}
	if len(args) == 0 || args[0] == "help" {
		args = append(args[min(len(args), 1):], "--help")
	}
	parsed, err := parser.Parse(args)
	switch {
	case helped:
		return 0
	case err != nil:
		err = usageError{err}
	default:
		err = parsed.Run(&env{ctx, root.Dir, stdout, stderr})
	}
	if err == nil {
		return 0
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	fmt.Fprint(stderr, "orderflow: ")
	for line := range strings.SplitSeq(client.Explain(err).Error(), "\n") {
		fmt.Fprintln(stderr, term.Clean(line))
	}
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintln(stderr, "Add --help to see how to use it.")
		return 2
	}
	return 1
}

func defaultDir() string {
	home, _ := os.UserHomeDir() // with none, the working folder serves
	return filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), "orderflow")
}
