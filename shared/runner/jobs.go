package runner

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"orderflow/shared/failure"
	"orderflow/shared/inbox"
	"orderflow/shared/journal"
	"orderflow/shared/outbox"
	"orderflow/shared/poison"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
	"orderflow/shared/service"
)

// timedJob is a job, with the error of its last run.
type timedJob struct {
	service.Job
	failure atomic.Pointer[string]
}

func (p *process) timedJobs() (all []*timedJob) {
	for _, job := range append([]service.Job{p.pruning()}, p.service.Jobs...) {
		all = append(all, &timedJob{Job: job})
	}
	return all
}

// repeat runs the job until ctx ends. A run that fails does not bring the next one forward.
func (j *timedJob) repeat(ctx context.Context, store service.Store) {
	warn := rate.Sometimes{Interval: 30 * time.Second}
	for reconnect.Pause(ctx, j.Every) {
		err := j.runOnce(ctx, store)
		if err == nil || ctx.Err() != nil {
			j.failure.Store(nil)
			continue
		}
		j.failure.Store(new(postgres.Storable(err.Error())))
		warn.Do(func() { slog.Warn("cannot "+j.Name+"; will try again", "in", j.Every.String(), "error", err) })
	}
}

func (j *timedJob) runOnce(ctx context.Context, store service.Store) (err error) {
	defer failure.Recover(&err)
	return j.Run(ctx, store)
}

// pruning deletes the runtime's old rows, in batches too small to hold anything up.
func (p *process) pruning() service.Job {
	const batch = 1000
	type pruner = func(context.Context, postgres.Querier, time.Duration, int) (int64, error)
	pruneAll := func(ctx context.Context, _ service.Store) (err error) {
		for _, prune := range []pruner{outbox.Prune, inbox.Prune, journal.Prune, poison.Prune} {
			for deleted := int64(batch); deleted == batch; {
				var failed error
				deleted, failed = prune(ctx, p.outbox.DB, p.Retention, batch)
				err = errors.Join(err, failed)
			}
		}
		return err
	}
	return service.Job{Name: "prune old rows", Every: min(p.Retention, time.Minute), Run: pruneAll}
}
