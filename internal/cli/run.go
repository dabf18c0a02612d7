package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"orderflow/internal/cli/term"
	"orderflow/internal/experiment/demo"
	"orderflow/internal/inspect/client"
	"orderflow/internal/saga"
	"orderflow/internal/stack"
	"orderflow/internal/stack/programs"
	"orderflow/internal/stack/serve"
)

// start brings a stack up for the time of use.
func start(e *env, options stack.Options, use func(*stack.Stack, *client.Stack) error) error {
	if slices.Contains(options.Styles, saga.Temporal) && options.Settings.TemporalAddress == "" {
		if err := programs.Temporal.Install(e, e.stderr); err != nil {
			return err
		}
	}
	fmt.Fprintln(e.stderr, "Starting the servers and the services...")
	return stack.With(e, options, use)
}

func checkReplicas(replicas int) error {
	if replicas < 1 || replicas > 8 {
		return errors.New("--replicas must be from 1 to 8")
	}
	return nil
}

type upCommand struct {
	Style       []saga.Style `default:"choreography" help:"Any of choreography, orchestration and temporal, separated by commas."`
	Port        int          `default:"8080" help:"The console's port; orders and the other services take those after it. 0 picks free ones."`
	Replicas    int          `default:"1" help:"Processes for each service."`
	PostgresURL string       `placeholder:"URL" help:"A PostgreSQL server to create the databases in, instead of a private one."`
	serve.Settings
}

func (c *upCommand) Validate() error {
	if c.Port < 0 || c.Port > 65500 {
		return errors.New("--port must be from 0 to 65500")
	}
	return errors.Join(
		checkReplicas(c.Replicas), serve.CheckDatabaseURL("--postgres-url", c.PostgresURL), c.Settings.Validate())
}

func (c *upCommand) Run(e *env) error {
	options := stack.Options{
		Dir: e.dir, Styles: c.Style, Port: c.Port, Replicas: c.Replicas, PostgresURL: c.PostgresURL,
		Settings: c.Settings, Console: true, Log: e.stdout,
	}
	return start(e, options, func(local *stack.Stack, reach *client.Stack) error {
		dormant, err := reach.Dormant(e)
		if err != nil {
			return err
		}
		for _, note := range dormant {
			fmt.Fprintln(e.stdout, term.Warn(note))
		}
		return keep(e, e.stdout, local)
	})
}

// keep says where the stack is, and leaves it running until it is interrupted.
func keep(e *env, out io.Writer, local *stack.Stack) error {
	dir := ""
	if local.Dir != defaultDir() {
		dir = " --dir '" + strings.ReplaceAll(local.Dir, "'", `'\''`) + "'"
	}
	fmt.Fprintln(out, "\n"+term.Good("The stack is ready.")+" Ctrl-C stops it.")
	rows := [][]string{{"  console", local.Manifest.ConsoleURL}}
	for _, style := range local.Styles {
		url := local.Manifest.Styles[style]["orders"].URLs[0]
		rows = append(rows, []string{"  orders API", url + "/orders (" + string(style) + ")"})
	}
	term.Table(out, append(rows, []string{"  try", os.Args[0] + dir + " order place --item book --wait"})...)
	fmt.Fprintln(out)
	<-e.Done()
	fmt.Fprintln(e.stderr, "Stopping...")
	return nil
}

type demoCommand struct {
	Style saga.Style `default:"choreography" help:"choreography, orchestration or temporal."`
	Keep  bool       `help:"Leave the stack and its console running until Ctrl-C."`
	Story *int       `placeholder:"N" help:"Tell only this story, from 1 to 6."`
	Pause bool       `help:"Wait for Enter between stories."`
	serve.Process
	serve.Wiring
	Output
}

func (c *demoCommand) Run(e *env) error {
	plan := demo.Plan{Only: *cmp.Or(c.Story, new(0))}
	if c.Story != nil && (plan.Only < 1 || plan.Only > demo.Stories) {
		return usage("--story must be from 1 to %d", demo.Stories)
	}
	if c.Pause {
		plan.Pause = os.Stdin
	}
	options := stack.Options{
		Styles: []saga.Style{c.Style}, Settings: serve.Settings{Wiring: c.Wiring, Process: c.Process},
		Console: c.Keep,
	}
	return start(e, options, func(local *stack.Stack, reach *client.Stack) error {
		out := c.narration(e)
		result, err := demo.Run(e, reach, plan, out)
		if err != nil {
			return err
		}
		if err := errors.Join(result.Err(), report(e, c.Output, result, writeNextSteps)); err != nil || !c.Keep {
			return err
		}
		return keep(e, out, local)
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

type installCommand struct {
	Programs []string `arg:"" optional:"" enum:"postgresql,rabbitmq-server,temporalio-cli" help:"Any of ${enum}. The default is the first two."`
}

func (c *installCommand) Run(e *env) error {
	if len(c.Programs) == 0 {
		c.Programs = []string{programs.PostgreSQL.Conda, programs.RabbitMQ.Conda}
	}
	for _, program := range []programs.Program{programs.PostgreSQL, programs.RabbitMQ, programs.Temporal} {
		if slices.Contains(c.Programs, program.Conda) {
			if err := program.Install(e, e.stderr); err != nil {
				return err
			}
		}
	}
	return nil
}
