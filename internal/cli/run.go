package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/alecthomas/kong"

	"orderflow/internal/cli/command"
	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/client"
	"orderflow/internal/serve"
	"orderflow/internal/stack"
	"orderflow/internal/stack/programs"
	"orderflow/kit"
)

// WithStack brings a stack up for the time of use. It first installs the servers that are missing.
func WithStack(e *command.Env, options stack.Options, use func(*stack.Stack, *client.Stack) error) error {
	settings := options.Settings
	for _, server := range []struct {
		programs.Program
		needed bool
	}{
		{programs.PostgreSQL, options.PostgresURL == ""},
		{programs.RabbitMQ, !settings.Brokerless() && len(settings.AMQPURL) == 0},
		{programs.Temporal, slices.Contains(options.Styles, kit.Temporal) && settings.TemporalAddress == ""},
	} {
		if server.needed {
			if err := server.Install(e, e.Stderr); err != nil {
				return err
			}
		}
	}
	fmt.Fprintln(e.Stderr, "Starting the servers and the services...")
	return stack.With(e, options, use)
}

func checkReplicas(replicas int) error {
	if replicas < 1 || replicas > 8 {
		return errors.New("--replicas must be from 1 to 8")
	}
	return nil
}

type upCommand struct {
	command.Saga
	Style       []kit.Style `help:"Any of ${styles}, separated by commas. The default is the first."`
	Port        int         `default:"8080" help:"The console's port; the services take those after it. 0 picks free ones."`
	Replicas    int         `default:"1" help:"Processes for each service."`
	PostgresURL string      `placeholder:"URL" help:"A PostgreSQL server to create the databases in, instead of a private one."`
	serve.Settings
	kong.Plugins
}

func (c *upCommand) check(system *kit.System) error {
	if c.Port < 0 || c.Port > 65500 {
		return errors.New("--port must be from 0 to 65500")
	}
	for _, style := range c.Style {
		if _, err := command.StyleOf(system, style); err != nil {
			return err
		}
	}
	return errors.Join(
		checkReplicas(c.Replicas), serve.CheckDatabaseURL("--postgres-url", c.PostgresURL), c.Check(system))
}

func (c *upCommand) Run(e *command.Env, extras Extras) error {
	system, err := c.System(e)
	if err != nil {
		return err
	}
	if err := c.check(system); err != nil {
		return command.Usage("%w", err)
	}
	options := stack.Options{
		System: system, Flags: system.Flags, Dir: e.Dir, Styles: c.Style, Port: c.Port, Replicas: c.Replicas,
		PostgresURL: c.PostgresURL, Settings: c.Settings, Console: true, Log: e.Stdout,
	}
	return WithStack(e, options, func(local *stack.Stack, reach *client.Stack) error {
		dormant, err := reach.Dormant(e, e.Systems)
		if err != nil {
			return err
		}
		for _, note := range dormant {
			fmt.Fprintln(e.Stdout, term.Warn(note))
		}
		extras.Keep(e, e.Stdout, local)
		return nil
	})
}

// Keep says where a stack is, and leaves it running until the command is interrupted.
func (x Extras) Keep(e *command.Env, out io.Writer, local *stack.Stack) {
	program := term.Program
	if local.Dir != defaultDir(e.Systems) {
		program = term.ProgramIn(local.Dir)
	}
	if x.Hints == nil {
		x.Hints = addresses
	}
	fmt.Fprintln(out, "\n"+term.Good("The stack is ready.")+" Ctrl-C stops it.")
	term.Table(out, append([][]string{{"  console", local.Manifest.ConsoleURL}}, x.Hints(local, program)...)...)
	fmt.Fprintln(out)
	<-e.Done()
	fmt.Fprintln(e.Stderr, "Stopping...")
}

func addresses(local *stack.Stack, program string) (rows [][]string) {
	style := local.Styles[0]
	for _, name := range local.System.Declared(style).Names() {
		rows = append(rows, []string{"  " + name, local.Manifest.Styles[style][name].URLs[0]})
	}
	return append(rows, []string{"  try", "a scenario's button in the console, or " + program + " status"})
}

type installCommand struct {
	Programs []string `arg:"" optional:"" enum:"postgresql,rabbitmq-server,temporalio-cli" help:"Any of ${enum}. The default is the first two."`
}

func (c *installCommand) Run(e *command.Env) error {
	if len(c.Programs) == 0 {
		c.Programs = []string{programs.PostgreSQL.Conda, programs.RabbitMQ.Conda}
	}
	for _, program := range []programs.Program{programs.PostgreSQL, programs.RabbitMQ, programs.Temporal} {
		if slices.Contains(c.Programs, program.Conda) {
			if err := program.Install(e, e.Stderr); err != nil {
				return err
			}
		}
	}
	return nil
}
