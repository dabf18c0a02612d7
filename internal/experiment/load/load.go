// Package load plays scenarios over HTTP, and measures how fast their subjects finish.
package load

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"orderflow/internal/cli/term"
	"orderflow/internal/customer"
	"orderflow/internal/inspect/client"
	"orderflow/kit"
	"orderflow/shared/reconnect"
)

const (
	saturatingClients = 128
	pacedClients      = 512
	// A run gives up when nothing has finished for this long.
	timeout = time.Minute
	// lookSize is how many subjects one look at the databases asks about.
	lookSize = 1000
)

// Plan is a load to apply.
type Plan struct {
	// Runs is how many times a scenario is played.
	Runs int
	// Rate is in runs a second. With 0, 128 clients each send as soon as they have an answer.
	Rate float64
	// Scenario chooses that of the i-th run. By default the System's take turns, by their weights.
	Scenario func(i int) *kit.Scenario
	// Progress, if set, is told how many subjects have finished.
	Progress func(done int)
}

// Sent is the subjects that a Plan has begun.
type Sent struct {
	IDs   []string
	Began time.Time

	mu       sync.Mutex
	intended []time.Time
	// refusedAt has those that ended with their first request.
	refusedAt map[string]time.Time
	complete  bool
}

// Run applies a load, and waits until its subjects have finished.
func Run(ctx context.Context, system *client.System, plan Plan) (Result, error) {
	if err := system.NeedSpec(); err != nil {
		return Result{}, err
	}
	sent := &Sent{}
	both, running := errgroup.WithContext(ctx)
	both.Go(func() error { return sent.send(running, system, plan) })
	both.Go(func() error { return sent.await(running, system, plan.Progress) })
	if err := both.Wait(); err != nil {
		return Result{}, err
	}
	return sent.Measure(ctx, system)
}

// Send applies a load, and does not wait for its subjects.
func Send(ctx context.Context, system *client.System, plan Plan) (*Sent, error) {
	sent := &Sent{}
	return sent, sent.send(ctx, system, plan)
}

func (s *Sent) send(ctx context.Context, system *client.System, plan Plan) error {
	player := system.PersistentCustomer()
	player.Maybe = func() bool { return rand.IntN(2) == 0 }
	if plan.Scenario == nil {
		deck := customer.Deck(system.Spec.ScenariosFor(kit.Load))
		if len(deck) == 0 {
			return errors.New("the system has no scenario for load")
		}
		plan.Scenario = func(i int) *kit.Scenario { return deck[i%len(deck)] }
	}
	if err := customer.Prepare(ctx, player.Call, plan.Runs, plan.Scenario); err != nil {
		return err
	}
	s.Began = time.Now()
	count, due := saturatingClients, func(int) time.Time { return time.Now() }
	if plan.Rate > 0 {
		count = pacedClients
		due = func(i int) time.Time {
			return s.Began.Add(time.Duration(float64(i) / plan.Rate * float64(time.Second)))
		}
	}
	next := make(chan int)
	clients, ctx := errgroup.WithContext(ctx)
	for range min(count, plan.Runs) {
		clients.Go(func() error {
			for i := range next {
				scenario := plan.Scenario(i)
				intended := due(i)
				begun, err := player.Play(ctx, scenario)
				if err != nil {
					return err
				}
				s.add(begun, intended)
			}
			return nil
		})
	}
	for i := 0; i < plan.Runs && ctx.Err() == nil; i++ {
		if plan.Rate > 0 {
			reconnect.Pause(ctx, time.Until(due(i)))
		}
		select {
		case next <- i:
		case <-ctx.Done():
		}
	}
	close(next)
	interrupted := ctx.Err()
	if err := clients.Wait(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.complete = interrupted == nil
	return interrupted
}

func (s *Sent) add(begun []customer.Subject, intended time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, subject := range begun {
		if s.IDs, s.intended = append(s.IDs, subject.ID), append(s.intended, intended); subject.Refused {
			if s.refusedAt == nil {
				s.refusedAt = map[string]time.Time{}
			}
			s.refusedAt[subject.ID] = time.Now()
		}
	}
}

// after returns the ids that have been added after the first n, and whether that is all of them.
func (s *Sent) after(n int) (ids []string, complete bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.IDs[n:], s.complete
}

// await looks rarely, and at the oldest subjects only, since looking competes with the work. Times come from the rows
// afterwards.
func (s *Sent) await(ctx context.Context, system *client.System, progress func(int)) error {
	var waiting []string
	moved, done := time.Now(), 0
	for pause := time.Duration(0); ctx.Err() == nil; {
		reconnect.Pause(ctx, pause)
		more, complete := s.after(done + len(waiting))
		if waiting = append(waiting, more...); !complete && (progress == nil || len(waiting) == 0) {
			moved, pause = time.Now(), 250*time.Millisecond
			continue
		}
		oldest, others := waiting[:min(len(waiting), lookSize)], waiting[min(len(waiting), lookSize):]
		finished, err := s.finished(ctx, system, oldest)
		if err != nil {
			return err
		}
		left := slices.DeleteFunc(slices.Clone(oldest), func(id string) bool { return !finished[id].IsZero() })
		if done += len(oldest) - len(left); len(left) < len(oldest) {
			moved, waiting = time.Now(), slices.Concat(left, others)
		} else { // these may be stuck, and must not hide the others
			waiting = slices.Concat(others, left)
		}
		if progress != nil {
			progress(done)
		}
		switch {
		case complete && len(waiting) == 0:
			return nil
		case time.Since(moved) > timeout:
			return fmt.Errorf("no %s has finished for %s, and %d are waiting; %s shows where one waits",
				system.Noun(), timeout, len(waiting), term.Command("trace "+waiting[0]))
		case len(left) == 0 && len(others) > 0:
			pause = 0
		case complete && len(others) == 0:
			pause = 100 * time.Millisecond
		default:
			pause = time.Second
		}
	}
	return ctx.Err()
}

// finished returns when each of some subjects finished, if it has.
func (s *Sent) finished(ctx context.Context, system *client.System, ids []string) (map[string]time.Time, error) {
	times := map[string]time.Time{}
	err := client.Persist(ctx, func() error {
		stored, err := system.FinishedAt(ctx, ids)
		maps.Copy(times, stored)
		return err
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		if at, refused := s.refusedAt[id]; refused {
			times[id] = at
		}
	}
	return times, err
}
