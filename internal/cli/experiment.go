package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"orderflow/internal/cli/term"
	"orderflow/internal/experiment/chaos"
	"orderflow/internal/experiment/load"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/status"
	"orderflow/internal/saga"
	"orderflow/internal/stack"
	"orderflow/internal/stack/manifest"
	"orderflow/internal/stack/serve"
	"orderflow/shared/httpapi"
)

const (
	maxOrders = 5_000_000
	never     = 365 * 24 * time.Hour
)

func checkOrders(n int) error {
	if n < 1 || n > maxOrders {
		return fmt.Errorf("--orders must be from 1 to %d", maxOrders)
	}
	return nil
}

type faultCommand struct {
	Action manifest.Action `arg:"" enum:"stop,start,kill" help:"One of ${enum}. After kill (SIGKILL) the part is restarted."`
	Part   string          `arg:"" name:"target" help:"A service, or broker, postgres, gateway, temporal or console."`
	Target
}

func (c *faultCommand) Run(e *env) error {
	return c.with(e, func(stack *client.Stack, _ []*client.System) error {
		fault := manifest.Fault{Action: c.Action, Target: httpapi.Fold(c.Part), Style: string(c.Style)}
		if err := stack.Fault(e, fault); httpapi.HasStatus(err, http.StatusNotFound) {
			return usageError{err}
		} else if err != nil {
			return err
		}
		return report(e, c.Output, fault, func(out io.Writer) { fmt.Fprintln(out, fault.Done()) })
	})
}

type loadCommand struct {
	Rate      float64 `placeholder:"R" help:"Orders a second. The default is as many as the stack will take."`
	Orders    *int    `placeholder:"N" help:"How many orders. The default is 5000, or 10 seconds' worth at --rate."`
	Relay     string  `enum:",poll,cdc" default:"" placeholder:"RELAY" help:"Drive a throw-away stack with this relay (poll or cdc) instead of the running one."`
	Transport string  `enum:",amqp,postgres" default:"" placeholder:"TRANSPORT" help:"Drive a throw-away stack with this transport (amqp or postgres) instead of the running one."`
	Target
}

func (c *loadCommand) Run(e *env) error {
	plan := load.Plan{Orders: 5000, Rate: c.Rate}
	if c.Orders != nil {
		plan.Orders = *c.Orders
	} else if c.Rate > 0 {
		plan.Orders = int(max(1, min(10*c.Rate, maxOrders)))
	}
	if err := checkOrders(plan.Orders); err != nil {
		return usageError{err}
	}
	if !(c.Rate >= 0) {
		return usage("--rate must not be negative")
	}
	drive := func(system *client.System) error {
		if system.Saga != nil && !status.ReadSystem(e, system).Services[saga.Front].Up {
			return errors.New("orders is down: start it with `orderflow fault start orders`")
		}
		var finish func()
		plan.Progress, finish = term.Progress("orders finished", plan.Orders)
		result, err := load.Run(e, system, plan)
		finish()
		if err != nil {
			return err
		}
		return report(e, c.Output, result, result.Write)
	}
	if wiring := (serve.Wiring{Relay: c.Relay, Transport: c.Transport}); wiring != (serve.Wiring{}) {
		style := cmp.Or(c.Style, saga.Choreography)
		options := stack.Options{Styles: []saga.Style{style}, Settings: serve.Settings{Wiring: wiring}}
		return start(e, options, func(_ *stack.Stack, reach *client.Stack) error { return drive(reach.Systems[0]) })
	}
	return c.with(e, func(_ *client.Stack, systems []*client.System) error { return drive(systems[0]) })
}

type chaosCommand struct {
	Style    saga.Style `default:"choreography" help:"choreography, orchestration or temporal."`
	Orders   *int       `placeholder:"N" help:"How many orders. The default is 2000, or 200 on Temporal's slow development server."`
	Faults   uint16     `placeholder:"N" help:"How many faults. The default is one for every 300 orders, and at least 16, which is each sort once."`
	Seed     *uint64    `placeholder:"K" help:"Repeats a run's orders and faults. The default is random."`
	Replicas int        `default:"1" help:"Processes for each service."`
	serve.Process
	serve.Wiring
	Output
}

func (c *chaosCommand) Run(e *env) error {
	plan := chaos.Plan{Orders: 2000, Seed: *cmp.Or(c.Seed, new(rand.Uint64N(1_000_000)))}
	if c.Style == saga.Temporal {
		plan.Orders = 200
	}
	plan.Orders = *cmp.Or(c.Orders, &plan.Orders)
	plan.Faults = cmp.Or(int(c.Faults), max(16, plan.Orders/300))
	if err := errors.Join(checkOrders(plan.Orders), checkReplicas(c.Replicas)); err != nil {
		return usageError{err}
	}
	options := stack.Options{
		Styles: []saga.Style{c.Style}, Replicas: c.Replicas,
		Settings: serve.Settings{Wiring: c.Wiring, Process: c.Process, OrderDeadline: never, WarehouseTimeout: never},
	}
	return start(e, options, func(local *stack.Stack, reach *client.Stack) error {
		out := c.narration(e)
		fmt.Fprintf(out, "%s and %s, with --seed %d\n\n",
			term.Count(plan.Orders, "order"), term.Count(min(plan.Faults, plan.Orders), "fault"), plan.Seed)
		result, err := chaos.Run(e, local, reach.Systems[0], plan, out)
		if err != nil {
			return err
		}
		return errors.Join(result.Err(), report(e, c.Output, result, func(out io.Writer) {
			fmt.Fprintf(out, "\nThe slowest recovery took %.1f s.\n", result.SlowestRecovery)
			result.Write(out)
		}))
	})
}
