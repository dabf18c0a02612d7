package lab

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"orderflow/internal/experiment/load"
	"orderflow/internal/inspect/audit"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/status"
	"orderflow/internal/shop"
	"orderflow/internal/stack"
	"orderflow/internal/stack/servers"
	"orderflow/internal/stack/supervise"
	"orderflow/services/orders"
	"orderflow/shared/reconnect"
)

// side is the variant or the default, with databases and queues of its own.
type side struct {
	Outcome
	isVariant bool
	system    *client.System
	takers    []taker
	cleanups  []func()
}

// taker is a process that takes orders, with the system as seen through it.
type taker struct {
	*supervise.Process
	system *client.System
}

func (s *side) start(ctx context.Context, shared *stack.Stack, e Experiment) error {
	options := shop.Options{Executable: shared.Executable, PostgresURL: shared.PostgresURL, Replicas: e.replicas}
	options.Settings.AMQPURL, options.Settings.Namespace = shared.Settings.AMQPURL, "lab_default"
	if s.isVariant {
		options.Settings.Namespace, options.Stopped = variantNamespace, e.replaces
	}
	local, err := stack.Start(ctx, options.Stack())
	if err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, local.Stop)
	reach, err := local.Connect()
	if err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, reach.Close)
	s.system = reach.Systems[0]
	for i, part := range local.Parts("orders", "") {
		s.takers = append(s.takers, taker{part.Process, s.system.Through("orders", s.system.Parts["orders"].URLs[i])})
	}
	if !s.isVariant {
		return nil
	}
	return s.startVariant(ctx, local, e)
}

// startVariant runs the unsafe code, in place of each taker or else of the service that it replaces.
func (s *side) startVariant(ctx context.Context, local *stack.Stack, e Experiment) error {
	for i := range s.takers {
		url := "http://" + servers.Loopback(local.Ports.Next())
		if !e.takesOrders {
			url = s.system.Parts[e.replaces[0]].URLs[i]
		}
		args := []string{"--dir", local.Dir, "lab-process", e.Name, strings.TrimPrefix(url, "http://"), strconv.Itoa(i)}
		unsafe := &supervise.Process{Spec: stack.Child(local.Executable, e.Name, url, args)}
		s.cleanups = append(s.cleanups, unsafe.Stop)
		if err := unsafe.Start(ctx); err != nil {
			return err
		}
		if e.takesOrders {
			s.takers[i] = taker{unsafe, s.system.Through("orders", url)}
		}
	}
	return nil
}

func (s *side) stop() error {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	return nil
}

// place sends orders all at once through one taker, each just once, and notes how they were answered.
func (s *side) place(ctx context.Context, taker int, requests ...orders.Request) {
	times := make([]float64, len(requests))
	var mu sync.Mutex
	var customers sync.WaitGroup
	for i, request := range requests {
		customers.Go(func() {
			began := time.Now()
			_, err := shop.Own(s.takers[taker].system).Place(ctx, request, rand.Text())
			times[i] = time.Since(began).Seconds() * 1000
			mu.Lock()
			defer mu.Unlock()
			s.Sent++
			if err == nil {
				s.Accepted++
			}
		})
	}
	customers.Wait()
	s.AnswerMS = load.Percentile(times, 50)
}

// audit lets everything that is under way finish first, so that what is left is damage.
func (s *side) audit(ctx context.Context, hasServices bool) (err error) {
	for quietLooks := 0; hasServices && quietLooks < 3 && reconnect.Pause(ctx, 150*time.Millisecond); {
		quietLooks++
		if s.busy(ctx) {
			quietLooks = 0
		}
	}
	s.Report, err = audit.Run(ctx, []*client.System{s.system}, nil)
	return err
}

func (s *side) busy(ctx context.Context) bool {
	state := status.ReadSystem(ctx, s.system)
	for _, svc := range state.Services {
		if svc.Retrying > 0 {
			return true
		}
	}
	return !state.Idle()
}
