// Package activity lets Temporal call a service's handlers. Each command becomes an activity that
// runs in the service which owns the data, through the same inbox, retries and outbox as a message.
package activity

import (
	"context"
	"database/sql"

	"github.com/ThreeDotsLabs/watermill/message"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
	"orderflow/shared/service"
)

// WrapSubscriber returns a runner.Config.WrapSubscriber that brings svc's commands from Temporal. The activities are
// named by the commands' types, and their task queue like the service's queue.
func WrapSubscriber(
	temporal client.Client, svc service.Service, databaseURL string,
) (func(message.Subscriber) message.Subscriber, error) {
	db, err := postgres.Open(databaseURL)
	return transport{temporal, svc, db}.wrap, err
}

type transport struct {
	temporal client.Client
	service  service.Service
	db       *sql.DB
}

func (t transport) wrap(queues message.Subscriber) message.Subscriber {
	return reconnect.Subscriber("consume", func(ctx context.Context, queue string, out chan<- *message.Message) error {
		queued, err := queues.Subscribe(ctx, queue)
		if err != nil {
			return err
		}
		defer t.db.Close()
		// An activity may outlive its worker, so it never writes to out itself.
		called, stopped := make(chan *message.Message), make(chan struct{})
		go func() { defer close(stopped); t.serve(ctx, queue, called) }()
		for serving := stopped; queued != nil || serving != nil; {
			select {
			case msg := <-called:
				out <- msg
			case msg, open := <-queued:
				if open {
					out <- msg
				} else {
					queued = nil
				}
			case <-serving:
				serving = nil
			}
		}
		return nil
	})
}

// serve runs a worker until ctx ends.
func (t transport) serve(ctx context.Context, taskQueue string, handlers chan<- *message.Message) {
	reconnect.Keep(ctx, "serve Temporal activities", func() error {
		return Work(ctx, t.temporal, taskQueue, func(registry worker.Registry) {
			for _, handler := range t.service.Handlers {
				named := activity.RegisterOptions{Name: handler.Consumes.Type()}
				registry.RegisterActivityWithOptions(commands{t.db, handlers}.run, named)
			}
		})
	})
}
