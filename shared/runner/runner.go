// Package runner turns a service's declaration into a running process: its HTTP API, its consumer,
// its forwarder and its jobs. They start in any order, and outlast any outage.
package runner

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"
	"golang.org/x/sync/errgroup"

	"orderflow/shared/failure"
	"orderflow/shared/httpapi"
	"orderflow/shared/inbox"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
	"orderflow/shared/service"
	"orderflow/shared/telemetry"
)

// ShutdownTime is the longest that Run takes to return once its context ends.
const ShutdownTime = 8 * time.Second

// Role is the part of a service that one process runs.
type Role string

// The roles.
const (
	RoleAll       Role = "all"
	RoleService   Role = "service"
	RoleForwarder Role = "forwarder"
)

// Transport carries messages between services.
type Transport interface {
	// Publisher succeeds only once a message is safe for every subscriber of its topic.
	Publisher() message.Publisher
	// Subscriber takes a queue's name as its topic.
	Subscriber() message.Subscriber
	// Connected says whether messages can flow.
	Connected() bool
	// Depths returns how many messages wait for each service.
	Depths(context.Context) (map[string]int64, error)
}

// Config is how a service is deployed.
type Config struct {
	HTTP        httpapi.Config
	DatabaseURL string
	Role        Role
	Topology    service.Topology
	Transport   Transport
	// Relay reads the outbox for the forwarder. The default is (*outbox.Outbox).Poll.
	Relay func(*outbox.Outbox) message.Subscriber
	// ExtraInput, if set, brings messages for the handlers from beside the transport.
	ExtraInput func(*sql.DB) message.Subscriber
	RetryBase  time.Duration
	Retention  time.Duration
}

type process struct {
	Config
	service  service.Service
	store    *store
	outbox   *outbox.Outbox
	observer *telemetry.Observer
	migrated atomic.Bool
	inFlight atomic.Int64
}

// Run runs a service until ctx ends.
func Run(ctx context.Context, svc service.Service, config Config) error {
	db, err := postgres.Open(config.DatabaseURL)
	if err != nil {
		return err
	}
	if config.Relay == nil {
		config.Relay = (*outbox.Outbox).Poll
	}
	p := &process{Config: config, service: svc, outbox: outbox.New(db, outbox.Retry{Base: config.RetryBase})}
	p.observer = telemetry.NewObserver(svc, db, config.Transport.Depths)
	p.outbox.Failed = p.observer.Failed
	p.store = newStore(svc, p.outbox, p.observer)

	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return p.server().Run(ctx) })
	parts.Go(func() error {
		if err := AwaitMigration(ctx, p.DatabaseURL, Schemas(svc)...); err != nil || ctx.Err() != nil {
			return err
		}
		p.start(ctx, parts)
		p.migrated.Store(true)
		return nil
	})

	stopped := make(chan error, 1)
	go func() { stopped <- errors.Join(parts.Wait(), db.Close()) }()
	<-ctx.Done()
	select {
	case err := <-stopped:
		return err
	case <-time.After(ShutdownTime):
		slog.Warn("stopping with work in progress; it will be delivered again")
		return nil
	}
}

func (p *process) start(ctx context.Context, parts *errgroup.Group) {
	// Watermill's own lines repeat ours, except for errors.
	logger := watermill.NewSlogLoggerWithLevelMapping(nil, map[slog.Level]slog.Level{slog.LevelInfo: slog.LevelDebug})
	background := func(run func()) { parts.Go(func() error { run(); return nil }) }

	if p.Role == RoleService {
		background(func() { p.outbox.NotifyOnWake(ctx) })
	} else {
		background(func() { p.outbox.WakeOnNotify(ctx, p.DatabaseURL) })
		publisher := p.observer.Publisher(p.Transport.Publisher())
		parts.Go(func() error {
			return errors.Join(outbox.Forward(ctx, p.Relay(p.outbox), publisher, logger), publisher.Close())
		})
	}
	if p.Role == RoleForwarder {
		return
	}
	if len(p.service.Handlers) > 0 {
		queue := p.Transport.Subscriber()
		parts.Go(func() error { return p.consume(ctx, queue, logger) })
	}
	for _, job := range append([]service.Job{pruning(p.Retention)}, p.service.Jobs...) {
		background(func() {
			for reconnect.Pause(ctx, job.Every) {
				_ = reconnect.Until(ctx, job.Name, func(ctx context.Context) error { return job.Run(ctx, p.store) }) // ends only with ctx
			}
		})
	}
}

// Schemas lists what a service's database holds.
func Schemas(svc service.Service) []postgres.Schema {
	schemas := []postgres.Schema{outbox.Schema, inbox.Schema}
	if svc.Migrations != nil {
		schemas = append(schemas, postgres.Schema{Owner: svc.Name, Files: svc.Migrations})
	}
	return schemas
}

// AwaitMigration waits for the database until ctx ends, but not for a migration that it refuses.
func AwaitMigration(ctx context.Context, databaseURL string, schemas ...postgres.Schema) (refused error) {
	_ = reconnect.Until(ctx, "reach the database", func(ctx context.Context) error { // ends only with ctx
		err := postgres.Migrate(ctx, databaseURL, schemas...)
		if err != nil && failure.KindOf(err) != failure.Outage {
			refused, err = err, nil
		}
		return err
	})
	return refused
}

// pruning deletes old outbox and inbox rows, in batches too small to hold anything up.
func pruning(retention time.Duration) service.Job {
	const batch = 1000
	return service.Job{Name: "prune old rows", Every: min(retention, time.Minute), Run: func(ctx context.Context, db service.Store) error {
		for {
			published, outboxErr := outbox.Prune(ctx, db, retention, batch)
			handled, inboxErr := inbox.Prune(ctx, db, retention, batch)
			if err := errors.Join(outboxErr, inboxErr); err != nil || max(published, handled) < batch {
				return err
			}
		}
	}}
}
