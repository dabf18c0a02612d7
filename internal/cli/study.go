package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"orderflow/internal/cli/term"
	"orderflow/internal/experiment/compare"
	"orderflow/internal/experiment/lab"
	"orderflow/internal/inspect/client"
	"orderflow/internal/saga"
	"orderflow/internal/stack"
	"orderflow/internal/stack/programs"
	"orderflow/internal/stack/serve"
	"orderflow/shared/httpapi"
)

type compareCommand struct {
	Out             string `default:"orderflow-compare.html" type:"path" help:"Where to write the page."`
	Temporal        *bool  `negatable:"" help:"Include Temporal, installing it if need be. The default is to include it where it is installed."`
	TemporalAddress string `placeholder:"HOST:PORT" help:"A Temporal cluster to use instead of the development server."`
	Rounds          int    `default:"3" help:"From 2 to 100: their spread decides what counts as a difference."`
	Orders          int    `default:"2000" help:"Orders in each round's measure of throughput."`
	Seed            uint64 `default:"1" help:"Chooses the orders."`
	Output
}

func (c *compareCommand) Validate() error {
	if c.Rounds < 2 || c.Rounds > 100 {
		return errors.New("--rounds must be from 2 to 100")
	}
	return checkOrders(c.Orders)
}

func (c *compareCommand) Run(e *env) error {
	if _, err := os.Stat(filepath.Dir(c.Out)); err != nil { // now, and not after minutes of measuring
		return usage("--out: %w", err)
	}

	options := stack.Options{
		Styles:   []saga.Style{saga.Choreography, saga.Orchestration},
		Settings: serve.Settings{TemporalAddress: c.TemporalAddress},
	}
	flag := "--no-temporal"
	available := c.TemporalAddress != "" || len(programs.Temporal.Installations()) > 0
	if *cmp.Or(c.Temporal, &available) {
		options.Styles, flag = saga.Styles, "--temporal"
	} else if c.Temporal == nil {
		fmt.Fprintln(e.stderr, "Temporal is not installed, and is left out. --temporal installs and includes it.")
	}
	return start(e, options, func(local *stack.Stack, reach *client.Stack) error {
		plan := compare.Plan{Rounds: c.Rounds, Orders: c.Orders, Seed: c.Seed}
		result, err := compare.Run(e, local, reach, plan, e.stderr)
		if err != nil {
			return err
		}
		result.Command = fmt.Sprintf("orderflow compare --rounds %d --orders %d --seed %d %s",
			c.Rounds, c.Orders, c.Seed, flag)
		var page bytes.Buffer
		if err := errors.Join(
			report(e, c.Output, result, result.Write),
			result.WriteHTML(&page),
			os.WriteFile(c.Out, page.Bytes(), 0o644),
		); err != nil {
			return err
		}
		fmt.Fprintln(e.stderr, "\nThe page, with charts and diagrams:", c.Out)
		return nil
	})
}

type labCommand struct {
	Experiment string `arg:"" optional:"" help:"The one to run. Without it they are listed."`
	Output
}

func (c *labCommand) Run(e *env) error {
	if c.Experiment == "" {
		return report(e, c.Output, lab.Experiments, func(out io.Writer) {
			rows := [][]string{{"experiment", "shows"}}
			for _, experiment := range lab.Experiments {
				rows = append(rows, []string{experiment.Name, experiment.Shows})
			}
			term.Table(out, rows...)
			fmt.Fprintln(out, "\nRun one with `orderflow lab EXPERIMENT`.")
		})
	}
	experiment, err := lab.Find(httpapi.Fold(c.Experiment))
	if err != nil {
		return usageError{err}
	}
	fmt.Fprintf(c.narration(e), "%s: %s\n%s\nRunning it beside the default, under the same fault...\n\n",
		term.Bold(experiment.Name), experiment.Shows, experiment.Explanation)
	result, err := experiment.Run(e, "")
	if err != nil {
		return err
	}
	return report(e, c.Output, result, result.Write)
}

type labProcessCommand struct {
	Experiment string `arg:""`
	Listen     string `arg:""`
	Replica    int    `arg:""`
}

func (c *labProcessCommand) Run(e *env) error {
	experiment, err := lab.Find(c.Experiment)
	if err != nil {
		return err
	}
	return experiment.Serve(e, e.dir, c.Listen, c.Replica)
}
