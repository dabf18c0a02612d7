package activity

import (
	"context"
	"log/slog"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
)

// Dial returns a Temporal client that connects on first use, and logs only errors.
func Dial(address string) (client.Client, error) {
	logger := errorsOnly{log.NewStructuredLogger(slog.Default())}
	return client.NewLazyClient(client.Options{HostPort: address, Logger: logger})
}

type errorsOnly struct{ log.Logger }

func (errorsOnly) Debug(string, ...any) {}
func (errorsOnly) Info(string, ...any)  {}
func (errorsOnly) Warn(string, ...any)  {}

// Work polls a task queue, with whatever register adds to its worker, until ctx ends.
func Work(ctx context.Context, temporal client.Client, taskQueue string, register func(worker.Registry)) error {
	failed := make(chan error, 1)
	w := worker.New(temporal, taskQueue, worker.Options{
		WorkerStopTimeout:                3 * time.Second,
		MaxConcurrentActivityTaskPollers: 8,
		MaxConcurrentWorkflowTaskPollers: 8,
		StickyScheduleToStartTimeout:     2 * time.Second,
		OnFatalError:                     func(err error) { failed <- err },
	})
	register(w)
	if err := w.Start(); err != nil {
		return err
	}
	defer w.Stop()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil
	}
}
