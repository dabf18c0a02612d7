package lab

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"orderflow/internal/audit"
	"orderflow/internal/client"
	"orderflow/internal/load"
	"orderflow/internal/servers"
	"orderflow/internal/stack"
	"orderflow/internal/status"
	"orderflow/internal/styles"
	"orderflow/internal/supervise"
	"orderflow/services/orders"
	"orderflow/shared/reconnect"
)

// side is the variant or the default, with databases and queues of its own.
type side struct {
	Outcome
	system *client.System
	// takers are the processes that take orders, each with the system as seen through it.
	takers    []*supervise.Process
	through   []*client.System
	isVariant bool
}

func (s *side) start(ctx context.Context, shared *stack.Stack, e Experiment) (stop func(), _ error) {
	var cleanups []func()
	stop = func() {
		for _, cleanup := range slices.Backward(cleanups) {
			cleanup()
		}
	}
	options := stack.Options{Executable: shared.Executable, PostgresURL: shared.PostgresURL, Replicas: e.replicas}
	options.Settings.AMQPURL, options.Settings.Namespace = shared.Settings.AMQPURL, "lab_default"
	if s.isVariant {
		options.Settings.Namespace, options.Stopped = variantNamespace, e.replaces
	}
	local, err := stack.Start(ctx, options)
	if err != nil {
		return stop, err
	}
	cleanups = append(cleanups, local.Stop)
	connect := func(ordersURLs ...string) (*client.System, error) {
		m := local.Manifest
		parts := maps.Clone(m.Styles[styles.Choreography])
		part := parts["orders"]
		part.URLs = ordersURLs
		parts["orders"] = part
		m.Styles = maps.Clone(m.Styles)
		m.Styles[styles.Choreography] = parts
		reach, err := client.Connect(m)
		if err != nil {
			return nil, err
		}
		cleanups = append(cleanups, reach.Close)
		return reach.Systems[0], nil
	}
	urls := local.Manifest.Styles[styles.Choreography]["orders"].URLs
	if s.system, err = connect(urls...); err != nil {
		return stop, err
	}
	for i, part := range local.Parts("orders", "") {
		taker, url := part.Process, urls[i]
		if s.isVariant {
			address := servers.Loopback(local.Ports.Next())
			if !e.takesOrders {
				address = s.system.Parts[e.replaces[0]].URLs[i][len("http://"):]
			}
			unsafe := &supervise.Process{Spec: stack.Child(local.Executable, e.Name, "http://"+address,
				[]string{"--dir", local.Dir, "lab-process", e.Name, address, strconv.Itoa(i)})}
			if cleanups = append(cleanups, unsafe.Stop); e.takesOrders {
				taker, url = unsafe, "http://"+address
			}
			if err := unsafe.Start(ctx); err != nil {
				return stop, err
			}
		}
		through, err := connect(url)
		if err != nil {
			return stop, err
		}
		s.takers, s.through = append(s.takers, taker), append(s.through, through)
	}
	return stop, nil
}

// place sends orders all at once through one taker, each just once, and notes how they were answered.
func (s *side) place(ctx context.Context, taker int, requests ...orders.Request) {
	times := make([]float64, len(requests))
	var mu sync.Mutex
	var customers sync.WaitGroup
	for i, request := range requests {
		customers.Go(func() {
			began := time.Now()
			_, err := s.through[taker].Place(ctx, request, rand.Text())
			times[i] = time.Since(began).Seconds() * 1000
			mu.Lock()
			defer mu.Unlock()
			if s.Sent++; err == nil {
				s.Accepted++
			}
		})
	}
	customers.Wait()
	s.AnswerMS = load.Percentile(times, 50)
}

// audit lets everything that is under way finish first, so that what is left is damage.
func (s *side) audit(ctx context.Context, hasServices bool) (err error) {
	for quiet := 0; hasServices && quiet < 3 && reconnect.Pause(ctx, 150*time.Millisecond); quiet++ {
		state := status.ReadSystem(ctx, s.system)
		if !state.Idle() || slices.ContainsFunc(slices.Collect(maps.Values(state.Services)), func(svc *status.Service) bool { return svc.Retrying > 0 }) {
			quiet = -1
		}
	}
	s.Report, err = audit.Run(ctx, []*client.System{s.system}, nil)
	return err
}
