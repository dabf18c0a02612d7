package postgres

import (
	"context"
	"database/sql"
	"errors"
	"sync"

	"github.com/lib/pq"
)

const (
	maxGroup = 256
	// maxAlone leaves connections for the groups while members that failed wait on their own.
	maxAlone = PoolSize / 2
)

// GroupCommit lets jobs that are already waiting share one transaction, and so one fsync.
// Nothing waits for a group to fill: a job that arrives alone commits alone, at once.
type GroupCommit[Job any] struct {
	db    *sql.DB
	run   func(*sql.Tx, []Job) error
	alone chan struct{}

	mu         sync.Mutex
	waiting    []member[Job]
	committing bool
}

type member[Job any] struct {
	ctx  context.Context
	job  Job
	done chan error
}

// NewGroupCommit returns a GroupCommit whose transactions are filled by run. If a group fails, run
// gets each of its jobs again, alone, so that only the bad one fails.
func NewGroupCommit[Job any](db *sql.DB, run func(*sql.Tx, []Job) error) *GroupCommit[Job] {
	return &GroupCommit[Job]{db: db, run: run, alone: make(chan struct{}, maxAlone)}
}

// Do returns nil once job is committed. If ctx ends first, the job may or may not commit.
func (g *GroupCommit[Job]) Do(ctx context.Context, job Job) error {
	m := member[Job]{ctx, job, make(chan error, 1)}
	g.mu.Lock()
	g.waiting = append(g.waiting, m)
	if !g.committing {
		g.committing = true
		go g.commitAll()
	}
	g.mu.Unlock()
	select {
	case err := <-m.done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g *GroupCommit[Job]) commitAll() {
	for group := g.next(); len(group) > 0; group = g.next() {
		jobs := make([]Job, len(group))
		for i, m := range group {
			jobs[i] = m.job
		}
		err := InTx(context.Background(), g.db, func(tx *sql.Tx) error { return g.run(tx, jobs) })
		for _, m := range group {
			if err == nil || (len(group) == 1 && !isLockTimeout(err)) {
				m.done <- err
			} else {
				go func() { m.done <- g.commitAlone(m) }()
			}
		}
	}
}

// next takes the waiting jobs whose callers have not given up.
func (g *GroupCommit[Job]) next() []member[Job] {
	g.mu.Lock()
	defer g.mu.Unlock()
	var group []member[Job]
	for ; len(g.waiting) > 0 && len(group) < maxGroup; g.waiting = g.waiting[1:] {
		if g.waiting[0].ctx.Err() == nil {
			group = append(group, g.waiting[0])
		}
	}
	g.committing = len(group) > 0
	return group
}

func (g *GroupCommit[Job]) commitAlone(m member[Job]) error {
	select {
	case g.alone <- struct{}{}:
		defer func() { <-g.alone }()
	case <-m.ctx.Done():
		return m.ctx.Err()
	}
	return InTx(context.Background(), g.db, func(tx *sql.Tx) error {
		if _, err := tx.Exec(`SET LOCAL lock_timeout = '2s'`); err != nil {
			return err
		}
		return g.run(tx, []Job{m.job})
	})
}

func isLockTimeout(err error) bool {
	refusal, ok := errors.AsType[*pq.Error](err)
	return ok && refusal.Code.Name() == "lock_not_available"
}
