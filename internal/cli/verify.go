package cli

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"

	"orderflow/internal/console"
	"orderflow/internal/experiment/verify"
	"orderflow/internal/saga"
	"orderflow/internal/stack/serve"
	"orderflow/shared/httpapi"
)

// Modelled is the flags of the commands that run the rules in memory.
type Modelled struct {
	Style saga.Style `help:"choreography or orchestration."`
	serve.Process
}

func (m Modelled) Validate() error {
	if m.Style == saga.Temporal {
		return errors.New("--style: a Temporal workflow is no rule, and runs only on Temporal; " +
			"choose choreography or orchestration")
	}
	return nil
}

type verifyCommand struct {
	Modelled
	Without string `placeholder:"SAFEGUARD" help:"Take one away, and see the harm: markers, idempotency-key or decide-once."`
	Output
}

func (c *verifyCommand) Run(e *env) error {
	styles, without := []saga.Style{c.Style}, httpapi.Fold(c.Without)
	if c.Style == "" {
		styles = []saga.Style{saga.Choreography, saga.Orchestration}
	}
	if _, known := c.Saga.Saga().Safeguard(without); without != "" && !known {
		return usage("--without must be markers, idempotency-key or decide-once")
	}
	result, err := verify.Run(e, c.Saga.Saga(), styles, without, c.narration(e))
	if err == nil {
		err = report(e, c.Output, result, result.Write)
	}
	if err == nil && len(result.Violations) > 0 {
		err = errors.New("an invariant is broken")
	}
	return err
}

type exploreCommand struct {
	Modelled
	Listen string `default:"${explorer}" help:"The HTTP address."`
}

func (c *exploreCommand) Run(e *env) error {
	if err := checkListen(c.Listen); err != nil {
		return err
	}
	slog.SetDefault(slog.New(slog.NewTextHandler(e.stdout, nil))) // it says where it listens
	fmt.Fprintln(e.stderr, "Open the address below in a browser. Ctrl-C stops it.")
	return console.RunExplorer(e, c.Saga.Saga(), cmp.Or(c.Style, saga.Choreography), httpapi.Config{Listen: c.Listen})
}
