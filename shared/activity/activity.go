// Package activity lets Temporal call a service's handlers. Each command becomes an activity that
// runs in the service which owns the data, through the same inbox, retries and outbox as a message.
package activity

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
	"orderflow/shared/service"
)

// Dial returns a Temporal client that connects on first use, and logs only errors.
func Dial(address string) (client.Client, error) {
	return client.NewLazyClient(client.Options{HostPort: address, Logger: errorsOnly{log.NewStructuredLogger(slog.Default())}})
}

type errorsOnly struct{ log.Logger }

func (errorsOnly) Debug(string, ...any) {}
func (errorsOnly) Info(string, ...any)  {}
func (errorsOnly) Warn(string, ...any)  {}

// Work polls a task queue, with whatever register adds to its worker, until ctx ends.
func Work(ctx context.Context, temporal client.Client, taskQueue string, register func(worker.Registry)) error {
	failed := make(chan error, 1)
	w := worker.New(temporal, taskQueue, worker.Options{
		WorkerStopTimeout: 3 * time.Second, MaxConcurrentActivityTaskPollers: 8, MaxConcurrentWorkflowTaskPollers: 8,
		StickyScheduleToStartTimeout: 2 * time.Second, OnFatalError: func(err error) { failed <- err },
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

// Input returns a runner.Config.ExtraInput that serves svc's commands as activities named by their
// types, on a task queue named like its message queue.
func Input(temporal client.Client, svc service.Service) func(*sql.DB) message.Subscriber {
	return func(db *sql.DB) message.Subscriber {
		return reconnect.Subscriber("serve Temporal activities", func(ctx context.Context, queue string, out chan<- *message.Message) error {
			inputs := make(chan *message.Message)
			working := make(chan error, 1)
			go func() {
				working <- Work(ctx, temporal, queue, func(registry worker.Registry) {
					for _, handler := range svc.Handlers {
						registry.RegisterActivityWithOptions(runner{db, inputs}.run, activity.RegisterOptions{Name: handler.Consumes.Type()})
					}
				})
			}()
			for { // an activity may outlive its worker, so it never writes to out itself
				select {
				case msg := <-inputs:
					out <- msg
				case err := <-working:
					return err
				}
			}
		})
	}
}

type runner struct {
	db       *sql.DB
	handlers chan<- *message.Message
}

var errWaiting = temporal.NewApplicationErrorWithOptions("the command waits in the service's outbox for a retry or a replay", "Waiting",
	temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})

// run handles a command and returns the event that it led to, if any. A retry returns the first result.
func (r runner) run(ctx context.Context, command events.Received) (*events.Received, error) {
	body, err := json.Marshal(command)
	if err != nil {
		return nil, err
	}
	// Recorded as if it had been published, so that an order's trace is whole.
	if _, err := r.db.ExecContext(ctx, `
		INSERT INTO outbox (event_id, aggregate, type, payload, created_at, published_at)
		SELECT $1::text, $2::text, $3::text, $4::json, least($5, now()), now()
		WHERE NOT EXISTS (SELECT FROM outbox WHERE aggregate = $2 AND event_id = $1)`,
		command.ID, command.Subject, command.Type, string(body), command.Time); err != nil {
		return nil, err
	}
	if reply, err := r.result(ctx, command); !errors.Is(err, sql.ErrNoRows) {
		return reply, err
	}
	msg := message.NewMessage(command.ID, body)
	select {
	case r.handlers <- msg:
		reconnect.Acked(msg)
	case <-ctx.Done():
	}
	return r.result(ctx, command)
}

// result returns sql.ErrNoRows if the command is neither handled nor waiting.
func (r runner) result(ctx context.Context, command events.Received) (reply *events.Received, _ error) {
	var handled, waiting bool
	err := r.db.QueryRowContext(ctx, `
		SELECT EXISTS (SELECT FROM inbox WHERE event_id = $1),
			EXISTS (SELECT FROM outbox WHERE aggregate = $2 AND event_id = $1 AND received IS NOT NULL
				AND coalesce(published_at, now()) > now() - interval '10 seconds'),
			(SELECT payload FROM outbox WHERE aggregate = $2 AND payload ->> 'causationid' = $1 LIMIT 1)`, command.ID, command.Subject).
		Scan(&handled, &waiting, postgres.AsJSON(&reply))
	switch {
	case err != nil || handled:
		return reply, err
	case waiting:
		return nil, errWaiting
	}
	return nil, sql.ErrNoRows
}
