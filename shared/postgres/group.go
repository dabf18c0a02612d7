package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"orderflow/shared/failure"
)

const (
	// MaxGroup is the most jobs that share a transaction.
	MaxGroup = 256
	// maxAlone leaves connections for the groups while members that failed try on their own.
	maxAlone = PoolSize / 2
	// maxCollisions is how often a job is run again at once because it got in another transaction's way.
	maxCollisions = 8
)

// Group lets the jobs that are already waiting share one transaction, and so its round trips and its
// fsync. Nothing waits for a group to fill: a job that arrives alone runs alone, at once.
type Group[Job any] struct {
	size  int
	run   func([]Job) error
	alone chan struct{}

	mu      sync.Mutex
	waiting []*member[Job]
	running bool
}

type member[Job any] struct {
	job Job
	// taken is set by whoever comes first: the group, to run the job, or its caller, to give up.
	taken atomic.Bool
	done  chan error
}

// NewGroup returns a Group that gives run up to size jobs at a time. If run fails and has committed
// nothing, it gets each of those jobs again, alone, so that only the bad one fails.
func NewGroup[Job any](size int, run func([]Job) error) *Group[Job] {
	return &Group[Job]{size: size, run: run, alone: make(chan struct{}, maxAlone)}
}

// Do returns nil once job has run. If ctx ends while it runs, the error is ErrOutcomeUnknown.
func (g *Group[Job]) Do(ctx context.Context, job Job) error {
	m := &member[Job]{job: job, done: make(chan error, 1)}
	g.mu.Lock()
	g.waiting = append(g.waiting, m)
	if !g.running {
		g.running = true
		go g.runAll()
	}
	g.mu.Unlock()
	select {
	case err := <-m.done:
		return err
	case <-ctx.Done():
		if m.taken.Swap(true) {
			return failure.AsOutage(fmt.Errorf("%w: %w", ErrOutcomeUnknown, ctx.Err()))
		}
		return failure.AsOutage(ctx.Err())
	}
}

func (g *Group[Job]) runAll() {
	for members, jobs := g.next(); len(jobs) > 0; members, jobs = g.next() {
		err := g.run(jobs)
		settled := err == nil || errors.Is(err, ErrOutcomeUnknown) || (len(jobs) == 1 && !collided(err))
		for _, m := range members {
			if settled {
				m.done <- err
			} else {
				go func() { m.done <- g.runAlone(m.job) }()
			}
		}
	}
}

// next takes the waiting jobs whose callers have not given up.
func (g *Group[Job]) next() (members []*member[Job], jobs []Job) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for ; len(g.waiting) > 0 && len(jobs) < g.size; g.waiting = g.waiting[1:] {
		if m := g.waiting[0]; !m.taken.Swap(true) {
			members, jobs = append(members, m), append(jobs, m.job)
		}
	}
	g.running = len(jobs) > 0
	return members, jobs
}

func (g *Group[Job]) runAlone(job Job) (err error) {
	for range maxCollisions {
		g.alone <- struct{}{}
		err = g.run([]Job{job})
		<-g.alone
		if !collided(err) {
			break
		}
	}
	return err
}
