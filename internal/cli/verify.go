package cli

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"orderflow/internal/cli/command"
	"orderflow/internal/console"
	"orderflow/internal/experiment/verify"
	"orderflow/internal/serve"
	"orderflow/kit"
	"orderflow/shared/httpapi"
)

// Modelled is the flags of the commands that run the rules in memory.
type Modelled struct {
	command.Saga
	Style kit.Style `help:"One style, but not temporal. Without it, verify takes all of those."`
}

// choose returns the system, and the chosen style or else all that run in memory.
func (m Modelled) choose(e *command.Env) (*kit.System, []kit.Style, error) {
	foreign, err := foreignStack(e)
	if err != nil {
		return nil, nil, err
	} else if foreign != nil {
		defer foreign.Close()
		return nil, nil, foreign.Systems[0].NeedSpec()
	}
	system, _, err := Chosen(m).Choose(e)
	if err != nil {
		return nil, nil, err
	}
	styles := slices.DeleteFunc(verify.Styles(system), func(s kit.Style) bool { return m.Style != "" && s != m.Style })
	if len(styles) == 0 {
		return nil, nil, command.Usage("--style: a Temporal workflow is no rule, and runs only on Temporal; " +
			"choose another style")
	}
	return system, styles, nil
}

type verifyCommand struct {
	Modelled
	Scenario  string `placeholder:"NAME" help:"Search only this scenario."`
	MaxStates int    `default:"${max_states}" help:"Where the search of one scenario gives up. It needs up to 1 KB of memory for each."`
	Without   string `placeholder:"SAFEGUARD" help:"Take one away, and see the harm: ${safeguards}."`
	Output
}

func (c *verifyCommand) Run(e *command.Env) error {
	plan, err := c.plan(e)
	if err != nil {
		return err
	}
	fmt.Fprintf(plan.Progress, "Verifying %s: %s.\n\n",
		plan.System.Name, strings.Join(plan.System.Declared(plan.Styles[0]).Names(), ", "))
	result, err := verify.Run(e, plan)
	if err != nil {
		return err
	}
	return cmp.Or(c.Report(e, result, result.Write), result.Err())
}

func (c *verifyCommand) plan(e *command.Env) (plan verify.Plan, err error) {
	plan = verify.Plan{MaxStates: c.MaxStates, Progress: c.Narration(e)}
	if plan.System, plan.Styles, err = c.choose(e); err != nil {
		return plan, err
	}
	if c.MaxStates < 1 || c.MaxStates > 1e9 {
		return plan, command.Usage("--max-states must be from 1 to 1000000000")
	}
	if plan.Without, err = plan.System.Safeguard(c.Without); err != nil {
		return plan, command.Usage("--without: %w", err)
	}
	if c.Scenario != "" {
		scenario, err := plan.System.Scenario(kit.Verify, c.Scenario)
		if err != nil {
			return plan, command.Usage("--scenario: %w", err)
		}
		plan.Scenarios = []*kit.Scenario{scenario}
	}
	return plan, nil
}

type exploreCommand struct {
	Modelled
	Listen string `default:"${explorer}" help:"The HTTP address."`
}

func (c *exploreCommand) Run(e *command.Env) error {
	system, styles, err := c.choose(e)
	if err = cmp.Or(err, serve.CheckListen(c.Listen)); err != nil {
		return err
	}
	slog.SetDefault(slog.New(slog.NewTextHandler(e.Stdout, nil))) // it says where it listens
	fmt.Fprintln(e.Stderr, "Open the address below in a browser. Ctrl-C stops it.")
	opensOn := verify.Setup{System: system, Style: styles[0]}
	return console.RunExplorer(e, e.Systems, opensOn, httpapi.Config{Listen: c.Listen})
}
