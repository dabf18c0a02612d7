package runner

import (
	"context"
	"errors"
	"time"

	"orderflow/shared/declaration"
	"orderflow/shared/failure"
	"orderflow/shared/inbox"
	"orderflow/shared/journal"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
	"orderflow/shared/service"
)

// Schemas lists what a service's database holds.
func Schemas(svc service.Service) []postgres.Schema {
	schemas := []postgres.Schema{outbox.Schema, inbox.Schema, journal.Schema, declaration.Schema}
	if svc.Migrations != nil {
		schemas = append(schemas, postgres.Schema{Owner: svc.Name, Files: svc.Migrations})
	}
	return schemas
}

// setUp claims the database for the service, brings its tables up to date, and records its declaration there.
func (p *process) setUp(ctx context.Context) error {
	if err := postgres.Migrate(ctx, p.DatabaseURL, outbox.Schema); err != nil {
		return err
	}
	if err := outbox.Own(ctx, p.outbox.DB, p.service.Name); err != nil {
		return err
	}
	schemas := Schemas(p.service)
	if transport, ok := p.Transport.(KeepsTables); ok {
		schemas = append(schemas, transport.Schema())
	}
	if err := postgres.Migrate(ctx, p.DatabaseURL, schemas...); err != nil {
		return err
	}
	retired, err := declaration.Record(ctx, p.outbox.DB, p.Topology, p.service)
	if transport, ok := p.Transport.(Tended); ok {
		transport.Retire(retired)
	}
	return errors.Join(err, outbox.CatchUp(ctx, p.outbox.DB))
}

// AwaitDatabase repeats setUp while the database cannot be reached, until ctx ends. It returns any other error.
func AwaitDatabase(ctx context.Context, setUp func(context.Context) error) (refused error) {
	reconnect.Keep(ctx, "reach the database", func() error {
		err := setUp(ctx)
		if err != nil && failure.KindOf(err) != failure.Outage && ctx.Err() == nil {
			refused, err = err, nil
		}
		return err
	})
	return refused
}

// pruning deletes old outbox, inbox and journal rows, in batches too small to hold anything up.
func (p *process) pruning() service.Job {
	const batch = 1000
	prune := func(ctx context.Context, _ service.Store) error {
		for {
			published, outboxErr := outbox.Prune(ctx, p.outbox.DB, p.Retention, batch)
			handled, inboxErr := inbox.Prune(ctx, p.outbox.DB, p.Retention, batch)
			noted, journalErr := journal.Prune(ctx, p.outbox.DB, p.Retention, batch)
			err := errors.Join(outboxErr, inboxErr, journalErr)
			if err != nil || max(published, handled, noted) < batch {
				return err
			}
		}
	}
	return service.Job{Name: "prune old rows", Every: min(p.Retention, time.Minute), Run: prune}
}
