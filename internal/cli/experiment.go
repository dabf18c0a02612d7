package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"

	"orderflow/internal/cli/command"
	"orderflow/internal/cli/term"
	"orderflow/internal/experiment/chaos"
	"orderflow/internal/experiment/load"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/status"
	"orderflow/internal/serve"
	"orderflow/internal/stack"
	"orderflow/internal/stack/manifest"
	"orderflow/kit"
	"orderflow/shared/httpapi"
)

const maxRuns = 5_000_000

// CheckRuns refuses a value of --orders.
func CheckRuns(n int) error {
	if n < 1 || n > maxRuns {
		return fmt.Errorf("--orders must be from 1 to %d", maxRuns)
	}
	return nil
}

type faultCommand struct {
	Action manifest.Action `arg:"" enum:"stop,start,kill" help:"One of ${enum}. After kill (SIGKILL) it is restarted."`
	Part   string          `arg:"" name:"target" help:"A service, a fake, the console, or a server that status lists, such as broker or postgres."`
	Target
}

func (c *faultCommand) Run(e *command.Env) error {
	return c.With(e, func(stack *client.Stack, _ []*client.System) error {
		fault := manifest.Fault{Action: c.Action, Target: httpapi.Fold(c.Part), Style: string(c.Style)}
		if err := stack.Fault(e, fault); httpapi.HasStatus(err, http.StatusNotFound) {
			return command.Usage("%w", err)
		} else if err != nil {
			return err
		}
		return c.Report(e, fault, func(out io.Writer) { fmt.Fprintln(out, fault.Done()) })
	})
}

type loadCommand struct {
	Rate      float64 `placeholder:"R" help:"How many scenarios begin each second. The default is as many as the stack will take."`
	Orders    *int    `aliases:"runs" placeholder:"N" help:"How many times to play a scenario. The default is 5000, or 10 seconds' worth at --rate."`
	Scenario  string  `placeholder:"NAME" help:"Play only this scenario."`
	Relay     string  `enum:",poll,cdc" default:"" placeholder:"RELAY" help:"Drive a throw-away stack with this relay (poll or cdc) instead of the running one."`
	Transport string  `enum:",amqp,postgres" default:"" placeholder:"TRANSPORT" help:"Drive a throw-away stack with this transport (amqp or postgres) instead of the running one."`
	Target
}

func (c *loadCommand) Run(e *command.Env) error {
	plan := load.Plan{Runs: 5000, Rate: c.Rate}
	if c.Orders != nil {
		plan.Runs = *c.Orders
	} else if c.Rate > 0 {
		plan.Runs = int(max(1, min(10*c.Rate, maxRuns)))
	}
	if err := CheckRuns(plan.Runs); err != nil {
		return command.Usage("%w", err)
	}
	if !(c.Rate >= 0) {
		return command.Usage("--rate must not be negative")
	}
	wiring := serve.Wiring{Relay: c.Relay, Transport: c.Transport}
	if wiring == (serve.Wiring{}) {
		return c.With(e, func(_ *client.Stack, systems []*client.System) error { return c.drive(e, systems[0], plan) })
	}
	system, style, err := Chosen{Style: c.Style}.Choose(e)
	if err != nil {
		return err
	}
	options := stack.Options{System: system, Styles: []kit.Style{style}, Settings: serve.Settings{Wiring: wiring}}
	return WithStack(e, options, func(_ *stack.Stack, reach *client.Stack) error {
		return c.drive(e, reach.Systems[0], plan)
	})
}

func (c *loadCommand) drive(e *command.Env, system *client.System, plan load.Plan) error {
	if err := system.NeedSpec(); err != nil {
		return err
	}
	scenarios := system.Spec.ScenariosFor(kit.Load)
	if c.Scenario != "" {
		scenario, err := system.Spec.Scenario(kit.Load, c.Scenario)
		if err != nil {
			return command.Usage("--scenario: %w", err)
		}
		scenarios, plan.Scenario = []*kit.Scenario{scenario}, func(int) *kit.Scenario { return scenario }
	}
	state := status.ReadSystem(e, system)
	for _, scenario := range scenarios {
		first := system.Layout.Owner(scenario.Plan(kit.NumberedIDs()).Requests[0].Trigger)
		if svc := state.Services[first]; svc != nil && !svc.Up {
			return fmt.Errorf("%s is down: start it with %s", first, term.Command("fault start "+first))
		}
	}
	var finish func()
	plan.Progress, finish = term.Progress(system.Noun()+"s finished", plan.Runs)
	result, err := load.Run(e, system, plan)
	finish()
	if err != nil {
		return err
	}
	return c.Report(e, result, result.Write)
}

type chaosCommand struct {
	Chosen
	Orders   *int    `aliases:"runs" placeholder:"N" help:"How many times to play a scenario. The default is 2000, or 200 in a style that needs a slow development server."`
	Faults   uint16  `placeholder:"N" help:"How many faults. The default is one for every 300 runs, and at least 16."`
	Seed     *uint64 `placeholder:"K" help:"Repeats a run's scenarios and faults. The default is random."`
	Replicas int     `default:"1" help:"Processes for each service."`
	serve.Wiring
	Output
}

func (c *chaosCommand) Run(e *command.Env) error {
	system, style, err := c.Choose(e)
	if err != nil {
		return err
	}
	if len(system.ScenariosFor(kit.Chaos)) == 0 {
		return errors.New("the system has no scenario for chaos")
	}
	plan := chaos.Plan{Runs: 2000, Seed: *cmp.Or(c.Seed, new(rand.Uint64N(1_000_000)))}
	if style == kit.Temporal {
		plan.Runs = 200
	}
	plan.Runs = *cmp.Or(c.Orders, &plan.Runs)
	plan.Faults = cmp.Or(int(c.Faults), max(16, plan.Runs/300))
	if err := errors.Join(CheckRuns(plan.Runs), checkReplicas(c.Replicas)); err != nil {
		return command.Usage("%w", err)
	}
	options := stack.Options{
		System: system, Styles: []kit.Style{style}, Replicas: c.Replicas,
		Settings: serve.Settings{Wiring: c.Wiring, UnderChaos: true},
	}
	return WithStack(e, options, func(local *stack.Stack, reach *client.Stack) error {
		out := c.Narration(e)
		fmt.Fprintf(out, "%s of the scenarios and %s, with --seed %d\n\n",
			term.Count(plan.Runs, "run"), term.Count(min(plan.Faults, plan.Runs), "fault"), plan.Seed)
		result, err := chaos.Run(e, local, reach.Systems[0], plan, out)
		if err != nil {
			return err
		}
		return errors.Join(result.Err(), c.Report(e, result, func(out io.Writer) {
			fmt.Fprintf(out, "\nThe slowest recovery took %.1f s.\n", result.SlowestRecovery)
			result.Write(out)
		}))
	})
}
