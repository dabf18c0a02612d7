package compare

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"time"

	"orderflow/internal/experiment/load"
	"orderflow/internal/shop"
	"orderflow/internal/shop/gateway"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack"
	"orderflow/internal/stack/manifest"
	"orderflow/kit"
	"orderflow/services/orders"
	"orderflow/shared/reconnect"
)

const outageOrders = 5

// Outage is what happened to a few orders while one part was down.
type Outage struct {
	Down      string   `json:"down"`
	CarriesOn []string `json:"carries_on"`
	Stalls    []string `json:"stalls"`
	// RecoverySeconds runs from starting the part until all those orders have reached every stage.
	RecoverySeconds float64 `json:"recovery_seconds"`
}

func (s *Style) tryOutages(ctx context.Context, local *stack.Stack, progress io.Writer) error {
	parts := append(s.system.Layout.Names(), manifest.Broker)
	if s.Caveat != "" { // a cluster of the user's is not ours to stop
		parts = append(parts, string(kit.Temporal))
	}
	for _, down := range parts {
		fmt.Fprintf(progress, "%s with %s down\n", s.Name, down)
		outage, err := s.outage(ctx, local, down)
		if err != nil {
			return fmt.Errorf("with %s down: %w", down, err)
		}
		s.Outages = append(s.Outages, outage)
	}
	return s.settle(ctx)
}

// reached counts, for each of the saga's stages, how many of some orders have come to it.
func (s *Style) reached(ctx context.Context, ids []string) ([]int, error) {
	stages := s.system.Saga.Stages
	counts := make([]int, len(stages))
	err := s.system.ScanFacts(ctx, ids, func(f saga.Facts) error {
		for i, stage := range stages {
			if stage.Reached(f) {
				counts[i]++
			}
		}
		return nil
	})
	return counts, err
}

func (s *Style) outage(ctx context.Context, local *stack.Stack, down string) (Outage, error) {
	outage := Outage{Down: down, CarriesOn: []string{}, Stalls: []string{}}
	note := func(what string, carriesOn bool) {
		if carriesOn {
			outage.CarriesOn = append(outage.CarriesOn, what)
		} else {
			outage.Stalls = append(outage.Stalls, what)
		}
	}
	part := local.Parts(down, s.Name)[0]
	// A stage has stalled if no order reaches it in twice the time that a whole order takes, and a second.
	token, watch := gateway.TokenOK, time.Second+2*time.Duration(s.Latency.Max)*time.Millisecond
	if down == saga.Front { // it can take none once it is down, so it stops with slow ones under way
		token, watch = gateway.TokenSlow, watch+2*time.Second
	} else {
		part.Stop()
	}
	request := func(int) orders.Request { return saga.Request(token, "book") }
	sent, err := load.Send(ctx, s.system.System, load.Plan{Runs: outageOrders, Scenario: shop.Placing(request)})
	if err != nil {
		return outage, err
	}
	reconnect.Pause(ctx, 200*time.Millisecond)
	part.Stop()
	_, refused := s.system.Place(ctx, saga.Ships.Request, rand.Text())
	note("taking orders", refused == nil)

	reconnect.Pause(ctx, watch)
	counts, err := s.reached(ctx, sent.IDs)
	if err != nil {
		return outage, err
	}
	for i, stage := range s.system.Saga.Stages {
		note(stage.Name, counts[i] > 0)
	}

	began := time.Now()
	part.Launch()
	ctx, cancel := context.WithTimeout(ctx, watch+2*time.Minute)
	defer cancel()
	for ; slices.Min(counts) < outageOrders; reconnect.Pause(ctx, 50*time.Millisecond) {
		if counts, err = s.reached(ctx, sent.IDs); err != nil {
			return outage, err
		}
	}
	outage.RecoverySeconds = time.Since(began).Seconds()
	return outage, part.Start(ctx)
}
