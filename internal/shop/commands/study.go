package commands

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"orderflow/internal/cli"
	"orderflow/internal/cli/command"
	"orderflow/internal/cli/term"
	"orderflow/internal/shop/compare"
	"orderflow/internal/shop/lab"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack/programs"
	"orderflow/shared/httpapi"
)

type compareCommand struct {
	command.Saga
	//nolint:staticcheck // kong repeats a tag
	saga.Workload `set:"gateway_delay=300ms" set:"gateway_failures=0.01"`

	Out             string `default:"orderflow-compare.html" type:"path" help:"Where to write the page. The Markdown goes beside it, as .md."`
	Temporal        *bool  `negatable:"" help:"Include Temporal, installing it if need be. The default is to include it where it is installed."`
	TemporalAddress string `placeholder:"HOST:PORT" help:"A Temporal cluster to use instead of the development server."`
	Rounds          int    `default:"3" help:"From 2 to 100: their spread decides what counts as a difference."`
	Orders          int    `default:"2000" help:"Orders in each round's measure of throughput."`
	Seed            uint64 `default:"1" help:"Chooses the orders."`
	cli.Output
}

func (c *compareCommand) Validate() error {
	if c.Rounds < 2 || c.Rounds > 100 {
		return errors.New("--rounds must be from 2 to 100")
	}
	if c.WarehouseDelay > 30*time.Second || c.GatewayFailures > 0.3 {
		return errors.New("compare waits for every order, so --warehouse-delay may be up to 30s, and " +
			"--gateway-failures up to 0.3. A longer wait adds the same to each style; `orderflow up` takes any")
	}
	return errors.Join(cli.CheckRuns(c.Orders), c.Check())
}

func (c *compareCommand) Run(e *command.Env) error {
	if _, err := os.Stat(filepath.Dir(c.Out)); err != nil { // now, and not after minutes of measuring
		return command.Usage("--out: %w", err)
	}
	system, err := c.System(e)
	if err != nil {
		return err
	}
	available := c.TemporalAddress != "" || len(programs.Temporal.Installations()) > 0
	plan := compare.Plan{
		Saga: system.Name, Workload: c.Workload, Rounds: c.Rounds, Orders: c.Orders, Seed: c.Seed,
		Temporal: *cmp.Or(c.Temporal, &available), TemporalAddress: c.TemporalAddress,
	}
	if plan.Temporal && !available {
		if err := programs.Temporal.Install(e, e.Stderr); err != nil {
			return err
		}
	} else if c.Temporal == nil && !available {
		fmt.Fprintln(e.Stderr, "Temporal is not installed, and is left out. --temporal installs and includes it.")
	}
	fmt.Fprintln(e.Stderr, "Measuring both sagas, the outages and a deploy. This takes several minutes.")
	result, err := compare.Run(e, plan, e.Stderr)
	if err != nil {
		return err
	}
	var page, record bytes.Buffer
	recordPath := strings.TrimSuffix(c.Out, ".html") + ".md"
	result.WriteMarkdown(&record)
	if err := errors.Join(
		c.Report(e, result, result.Write),
		result.WriteHTML(&page),
		os.WriteFile(c.Out, page.Bytes(), 0o644),
		os.WriteFile(recordPath, record.Bytes(), 0o644),
	); err != nil {
		return err
	}
	fmt.Fprintf(e.Stderr, "\nThe page, with charts and diagrams: %s\nFor a decision record: %s\n", c.Out, recordPath)
	return nil
}

type labCommand struct {
	Experiment string `arg:"" optional:"" help:"The one to run. Without it they are listed."`
	cli.Output
}

func (c *labCommand) Run(e *command.Env) error {
	if c.Experiment == "" {
		return c.Report(e, lab.Experiments, func(out io.Writer) {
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
		return command.Usage("%w", err)
	}
	fmt.Fprintf(c.Narration(e), "%s: %s\n%s\nRunning it on a throw-away stack...\n\n",
		term.Bold(experiment.Name), experiment.Shows, experiment.Explanation)
	result, err := experiment.Run(e)
	if err != nil {
		return err
	}
	return c.Report(e, result, result.Write)
}

type labProcessCommand struct {
	Experiment string `arg:""`
	Listen     string `arg:""`
	Replica    int    `arg:""`
}

func (c *labProcessCommand) Run(e *command.Env) error {
	experiment, err := lab.Find(c.Experiment)
	if err != nil {
		return err
	}
	return experiment.Serve(e, e.Dir, c.Listen, c.Replica)
}
