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

// AwaitMigration waits for the database until ctx ends, but not for a migration that it refuses.
func AwaitMigration(ctx context.Context, databaseURL string, schemas ...postgres.Schema) (refused error) {
	reconnect.Keep(ctx, "reach the database", func() error {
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
