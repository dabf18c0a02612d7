package pgtransport

import (
	"context"
	"embed"
	"time"

	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

//go:embed migrations
var migrations embed.FS

// Schema implements runner.KeepsTables.
func (*Transport) Schema() postgres.Schema {
	return postgres.Schema{Owner: "pgtransport", Files: migrations}
}

// HandBack is a job for a service that has left this transport for another. What was still to be
// delivered is published again from the outbox, and its rows here, which nobody reads, are deleted.
var HandBack = service.Job{Name: "republish what the postgres transport held", Every: 10 * time.Second,
	Run: func(ctx context.Context, db service.Store) error {
		_, err := db.ExecContext(ctx, `
			DO $$ BEGIN IF to_regclass('deliveries') IS NOT NULL THEN
				WITH again AS (
					UPDATE outbox SET first_published_at = coalesce(first_published_at, published_at),
						published_at = NULL
					WHERE (aggregate, event_id) IN (SELECT subject, event_id FROM deliveries)
					RETURNING aggregate, event_id)
				DELETE FROM deliveries WHERE (subject, event_id) IN (SELECT * FROM again);
			END IF; END $$`)
		return err
	}}
