package runner

import (
	"context"
	"errors"
	"time"

	"orderflow/shared/failure"
	"orderflow/shared/inbox"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
	"orderflow/shared/service"
)

// Schemas lists what a service's database holds.
func Schemas(svc service.Service) []postgres.Schema {
	schemas := []postgres.Schema{outbox.Schema, inbox.Schema}
	if svc.Migrations != nil {
		schemas = append(schemas, postgres.Schema{Owner: svc.Name, Files: svc.Migrations})
	}
	return schemas
}

// setUp claims the database for the service, and brings its tables up to date.
func (p *process) setUp(ctx context.Context) error {
	if err := postgres.Migrate(ctx, p.DatabaseURL, outbox.Schema); err != nil {
		return err
	}
	if err := outbox.Own(ctx, p.store, p.service.Name); err != nil {
		return err
	}
	return postgres.Migrate(ctx, p.DatabaseURL, Schemas(p.service)...)
}

// AwaitDatabase repeats setUp while the database cannot be reached, until ctx ends. It returns any other error.
func AwaitDatabase(ctx context.Context, setUp func(context.Context) error) (refused error) {
	reconnect.Keep(ctx, "reach the database", func() error {
		err := setUp(ctx)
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
	prune := func(ctx context.Context, db service.Store) error {
		for {
			published, outboxErr := outbox.Prune(ctx, db, retention, batch)
			handled, inboxErr := inbox.Prune(ctx, db, retention, batch)
			if err := errors.Join(outboxErr, inboxErr); err != nil || max(published, handled) < batch {
				return err
			}
		}
	}
	return service.Job{Name: "prune old rows", Every: min(retention, time.Minute), Run: prune}
}
