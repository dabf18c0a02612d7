// Package runner turns a service's declaration into a running process: its HTTP API, its consumer,
// its forwarder and its jobs. They start in any order, and outlast any outage.
package runner

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"
	"golang.org/x/sync/errgroup"

	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
	"orderflow/shared/telemetry"
)

// ShutdownTime is the longest that Run takes to return once its context ends.
const ShutdownTime = 8 * time.Second

type process struct {
	Config
	service service.Service
	// store is the handlers' and the jobs', and requests the routes'. They differ in their pool of connections.
	store, requests *store
	outbox          *outbox.Outbox
	relay           message.Subscriber
	jobs            []*timedJob
	observer        *telemetry.Observer

	migrated, subscribed atomic.Bool
	inFlight             atomic.Int64
	handling             handling
}

// Run runs a service until ctx ends.
func Run(ctx context.Context, svc service.Service, config Config) error {
	if err := config.Topology.Check(svc); err != nil {
		return err
	}
	db, err := postgres.Open(config.DatabaseURL)
	if err != nil {
		return err
	}
	// With pools of their own, slow handlers hold up no request, and neither holds up rules or the forwarder.
	forHandlers, _ := postgres.OpenBounded(config.DatabaseURL) // the same URL
	forRequests, _ := postgres.OpenBounded(config.DatabaseURL)
	p := &process{Config: config.withDefaults(), service: svc}
	p.outbox = outbox.New(db, p.Topology.Queue(svc.Name), outbox.Retry{Base: p.RetryBase})
	p.observer = telemetry.NewObserver(svc, db, config.Transport.Depths)
	p.outbox.Failed, p.outbox.Moved = p.observer.Failed, p.moved
	p.store = newStore(svc, forHandlers, p.outbox, p.observer, p.BatchSize)
	p.requests, p.jobs = p.store.on(forRequests), p.timedJobs()

	caller := ctx
	components, ctx := errgroup.WithContext(ctx)
	components.Go(func() error { return p.server().Run(ctx) })
	components.Go(func() error {
		if err := AwaitDatabase(ctx, p.setUp); err != nil || ctx.Err() != nil {
			return err
		}
		p.start(ctx, components)
		p.migrated.Store(true)
		return nil
	})

	stopped := make(chan error, 1)
	go func() {
		stopped <- errors.Join(components.Wait(), db.Close(), forHandlers.Close(), forRequests.Close())
	}()
	<-ctx.Done()
	select {
	case err := <-stopped:
		return err
	case <-time.After(ShutdownTime):
		slog.Warn("stopping with work in progress; it will be delivered again")
		if cause := context.Cause(ctx); !errors.Is(cause, context.Cause(caller)) {
			return cause // it was a component's failure that stopped the others
		}
		return nil
	}
}

func (p *process) start(ctx context.Context, components *errgroup.Group) {
	// Watermill's own lines repeat ours, except for errors.
	logger := watermill.NewSlogLoggerWithLevelMapping(nil, map[slog.Level]slog.Level{slog.LevelInfo: slog.LevelDebug})
	background := func(run func()) { components.Go(func() error { run(); return nil }) }

	if p.Role == RoleService {
		background(func() { p.outbox.NotifyOnWake(ctx) })
	} else {
		background(func() { p.outbox.WakeOnNotify(ctx, p.DatabaseURL) })
		publisher := p.observer.Publisher(p.Transport.Publisher())
		components.Go(func() error {
			return errors.Join(outbox.Forward(ctx, p.relay, publisher, logger), publisher.Close())
		})
	}
	if p.Role == RoleForwarder {
		return
	}
	if len(p.service.Handlers) > 0 {
		queue := p.Transport.Subscriber()
		if p.WrapSubscriber != nil {
			queue = p.WrapSubscriber(queue)
		}
		components.Go(func() error { return p.consume(ctx, queue, logger) })
	}
	for _, job := range p.jobs {
		background(func() { job.repeat(ctx, p.store.asStore()) })
	}
}
