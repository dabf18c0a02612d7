package compare

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"orderflow/internal/experiment/load"
	"orderflow/internal/gateway"
	"orderflow/internal/inspect/client"
	"orderflow/internal/saga"
	"orderflow/internal/stack"
	"orderflow/services/orders"
	"orderflow/shared/reconnect"
)

const outageOrders = 5

// Outage is what happened to a few orders while one service was down.
type Outage struct {
	Down      string   `json:"down"`
	CarriesOn []string `json:"carries_on"`
	Stalls    []string `json:"stalls"`
	// RecoverySeconds runs from starting the service until nothing of those orders is left to do.
	RecoverySeconds float64 `json:"recovery_seconds"`
}

// reached says, for each of the saga's stages, whether all of some orders have come to it.
func reached(ctx context.Context, system *client.System, ids []string) ([]bool, error) {
	all := slices.Repeat([]bool{true}, len(system.Saga.Stages))
	err := system.Saga.Scan(ctx, system.DB, ids, func(f saga.Facts) error {
		for i, stage := range system.Saga.Stages {
			all[i] = all[i] && stage.Reached(f)
		}
		return nil
	})
	return all, err
}

func measureOutage(ctx context.Context, local *stack.Stack, system *client.System, down string) (Outage, error) {
	outage := Outage{Down: down, CarriesOn: []string{}, Stalls: []string{}}
	note := func(what string, carriesOn bool) {
		if carriesOn {
			outage.CarriesOn = append(outage.CarriesOn, what)
		} else {
			outage.Stalls = append(outage.Stalls, what)
		}
	}
	part := local.Parts(down, system.Style)[0]
	token, watch := gateway.TokenOK, time.Second
	if system.Style == saga.Temporal {
		watch *= 3
	}
	if down == "orders" { // it can take none once it is down, so it dies with slow ones under way
		token, watch = gateway.TokenSlow, watch+2*time.Second
	} else {
		part.Stop()
	}
	request := func(int) orders.Request { return saga.Request(token, "book") }
	sent, err := load.Send(ctx, system, load.Plan{Orders: outageOrders, Request: request})
	if err != nil {
		return outage, err
	}
	reconnect.Pause(ctx, 200*time.Millisecond)
	part.Stop()
	_, refused := system.Place(ctx, saga.Ships.Request, rand.Text())
	note("taking orders", refused == nil)

	reconnect.Pause(ctx, watch)
	during, err := reached(ctx, system, sent.IDs)
	if err != nil {
		return outage, err
	}
	for i, stage := range system.Saga.Stages {
		note(stage.Name, during[i])
	}

	began := time.Now()
	part.Launch()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for after := during; slices.Contains(after, false); reconnect.Pause(ctx, 20*time.Millisecond) {
		if after, err = reached(ctx, system, sent.IDs); err != nil {
			return outage, err
		}
	}
	outage.RecoverySeconds = time.Since(began).Seconds()
	return outage, part.Start(ctx)
}

func list(items []string) string {
	if len(items) == 0 {
		return "nothing"
	}
	return strings.Join(items, ", ")
}
