// Package cli holds the commands that work on any kit.System. Each parses flags, calls the package that does the work,
// and prints.
package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"

	"github.com/alecthomas/kong"

	"orderflow/internal/cli/command"
	"orderflow/internal/console"
	"orderflow/internal/experiment/verify"
	"orderflow/internal/serve"
	"orderflow/internal/stack"
	"orderflow/kit"
)

// Commands is the grammar. A program that has commands of its own embeds it.
type Commands struct {
	Dir string `default:"${dir}" type:"path" help:"The folder of the stack that up runs and the commands reach. Throw-away stacks do not use it."`

	Version kong.VersionFlag `env:"-" help:"Print the version."`

	Up      upCommand      `cmd:"" group:"Run" help:"Run a stack in the foreground until Ctrl-C. Its data stays in --dir."`
	Serve   serveCommand   `cmd:"" group:"Run" help:"Run one service, or the console, as a real deployment does."`
	Install installCommand `cmd:"" group:"Run" help:"Install the servers that a local stack needs, if they are missing."`

	Status statusCommand `cmd:"" group:"Use" help:"Show what is up, and where work is waiting."`
	Trace  traceCommand  `cmd:"" group:"Use" help:"Show what each transaction of one ${noun} did, and where it waits."`
	Flow   flowCommand   `cmd:"" group:"Use" help:"Show who reacts to what. Needs no running stack."`

	Audit     auditCommand       `cmd:"" group:"Operate" help:"Check the invariants across all databases."`
	DLQ       dlqCommand         `cmd:"" group:"Operate" name:"dlq" help:"Inspect, replay and discard dead letters."`
	Republish republishCommand   `cmd:"" group:"Operate" help:"Send retained events again, after the broker lost data or a database was restored."`
	Ready     serve.ReadyCommand `cmd:"" group:"Operate" help:"Exit 0 if the service at --listen is ready: a health check for images with no curl."`

	Fault faultCommand `cmd:"" group:"Experiment" help:"Stop, start or kill a process of a local stack."`
	Load  loadCommand  `cmd:"" group:"Experiment" help:"Play the scenarios on a running stack, and report throughput and latency."`
	Chaos chaosCommand `cmd:"" group:"Experiment" help:"Play the scenarios under random faults on a throw-away stack, then audit."`

	Verify  verifyCommand  `cmd:"" group:"Experiment" help:"Check the saga in every sequence of delivery. Needs no server."`
	Explore exploreCommand `cmd:"" group:"Experiment" help:"Serve the page on which you play the broker. Needs no server."`
}

// Extras is what a program adds to those commands.
type Extras struct {
	Console console.Extension
	// Hints returns rows for the table that up prints when the stack is ready. program ends with any --dir.
	Hints func(local *stack.Stack, program string) [][]string
}

// New returns the commands for some systems, and the options that kong needs for them.
func New(systems []*kit.System, extras Extras) (Commands, []kong.Option) {
	var c Commands
	c.Up.Plugins, c.Serve.Command = command.OwnFlags(systems), serve.NewCommand(systems)
	return c, []kong.Option{
		kong.Bind(extras),
		kong.Vars{
			"dir": defaultDir(systems), "explorer": verify.Address, "max_states": strconv.Itoa(verify.DefaultMaxStates),
			"version": systems[0].DefaultNamespace() + " " + version(),
		},
	}
}

// StackDir is for command.Env.
func (c *Commands) StackDir() string { return c.Dir }

// defaultDir gives each program a folder of its own.
func defaultDir(systems []*kit.System) string {
	home, _ := os.UserHomeDir() // with none, the working folder serves
	name := "orderflow"
	if namespace := systems[0].DefaultNamespace(); namespace != name {
		name += "-" + namespace
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), name)
}

// release is set by scripts/release.sh.
var release string

// version is the release, or else the commit that the Go toolchain stamped.
func version() string {
	commit := ""
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				commit = setting.Value
			}
		}
	}
	return cmp.Or(release, commit, "(unstamped)")
}
