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
	// MaxBatch is the most jobs that share a transaction.
	MaxBatch = 256
	// maxAlone leaves connections for the batches while members that failed try on their own.
	maxAlone = PoolSize / 2
	// maxCollisions is how often a job is run again at once because it got in another transaction's way.
	maxCollisions = 8
)

// Batcher lets the jobs that are already waiting share one transaction, and so its round trips and its
// fsync. Nothing waits for a batch to fill: a job that arrives alone runs alone, at once.
type Batcher[Job any] struct {
	size  int
	run   func([]Job) error
	alone chan struct{}

	mu      sync.Mutex
	waiting []*member[Job]
	running bool
}

type member[Job any] struct {
	job Job
	// taken is set by whoever comes first: the batch, to run the job, or its caller, to give up.
	taken atomic.Bool
	done  chan error
}

// NewBatcher returns a Batcher that gives run up to size jobs at a time. If run fails and has committed
// nothing, it gets each of those jobs again, alone, so that only the bad one fails.
func NewBatcher[Job any](size int, run func([]Job) error) *Batcher[Job] {
	return &Batcher[Job]{size: size, run: run, alone: make(chan struct{}, maxAlone)}
}

// Do returns nil once job has run. If ctx ends while it runs, the error is ErrOutcomeUnknown.
func (b *Batcher[Job]) Do(ctx context.Context, job Job) error {
	m := &member[Job]{job: job, done: make(chan error, 1)}
	b.mu.Lock()
	b.waiting = append(b.waiting, m)
	if !b.running {
		b.running = true
		go b.runAll()
	}
	b.mu.Unlock()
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

func (b *Batcher[Job]) runAll() {
	for members, jobs := b.next(); len(jobs) > 0; members, jobs = b.next() {
		err := b.run(jobs)
		settled := err == nil || errors.Is(err, ErrOutcomeUnknown) || (len(jobs) == 1 && !collided(err))
		for _, m := range members {
			if settled {
				m.done <- err
			} else {
				go func() { m.done <- b.runAlone(m.job) }()
			}
		}
	}
}

// next takes the waiting jobs whose callers have not given up.
func (b *Batcher[Job]) next() (members []*member[Job], jobs []Job) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for ; len(b.waiting) > 0 && len(jobs) < b.size; b.waiting = b.waiting[1:] {
		if m := b.waiting[0]; !m.taken.Swap(true) {
			members, jobs = append(members, m), append(jobs, m.job)
		}
	}
	b.running = len(jobs) > 0
	return members, jobs
}

func (b *Batcher[Job]) runAlone(job Job) (err error) {
	for range maxCollisions {
		b.alone <- struct{}{}
		err = b.run([]Job{job})
		<-b.alone
		if !collided(err) {
			break
		}
	}
	return err
}
