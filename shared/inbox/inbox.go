// Package inbox remembers which events a service has handled, in the handler's own transaction.
// If the handler fails, the memory is rolled back with its work, and the redelivery is handled.
package inbox

import (
	"context"
	"embed"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"
	"github.com/lib/pq"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
)

//go:embed migrations
var migrations embed.FS

// Schema creates the inbox table.
var Schema = postgres.Schema{Owner: "inbox", Files: migrations}

// AnySource is the source of the rows that were stored before the inbox recorded one.
const AnySource = "(not recorded)"

// Key names one event. It is the UUID of the message that the Deduplicator is given. The handler's name is no
// part of it, so renaming a handler changes nothing.
func Key(event events.Head) string { return event.ID + "\n" + event.Source }

// Claim records the keys of all of a transaction's messages in one statement, and returns Watermill's
// Deduplicator, which lets each key that was new through once. The statement waits for any other
// transaction that is recording one of the keys, so of two concurrent deliveries exactly one is first.
//
// The Deduplicator's own defaults would lose events: a checksum as key, recorded before the handler runs.
func Claim(ctx context.Context, tx postgres.Querier, keys []string) (message.HandlerMiddleware, error) {
	first := claims{}
	deduplicator := &middleware.Deduplicator{
		KeyFactory: func(msg *message.Message) (string, error) { return msg.UUID, nil },
		Repository: first,
		Timeout:    time.Minute,
	}
	if len(keys) == 0 {
		return deduplicator.Middleware, nil
	}
	claimed, err := postgres.All(ctx, tx, postgres.Column[string], `
		WITH keys AS (
			SELECT split_part(key, E'\n', 1) AS id, split_part(key, E'\n', 2) AS source FROM unnest($1::text[]) AS key),
		claimed AS (
			INSERT INTO inbox (event_id, source, duplicates)
			SELECT id,
				coalesce((SELECT source FROM inbox WHERE (event_id, source) = (keys.id, '`+AnySource+`')), source),
				count(*) - 1
			FROM keys GROUP BY 1, 2 ORDER BY 1, 2
			ON CONFLICT (event_id, source) DO UPDATE SET duplicates = inbox.duplicates + excluded.duplicates + 1
			RETURNING event_id || E'\n' || source AS key, xmax = 0 AS inserted)
		SELECT key FROM claimed WHERE inserted`, pq.StringArray(keys))
	for _, key := range claimed {
		first[key] = true
	}
	return deduplicator.Middleware, err
}

// claims holds the keys that one transaction was the first to record.
type claims map[string]bool

// IsDuplicate uses the claim up, so that a duplicate in the same transaction is dropped too.
func (c claims) IsDuplicate(_ context.Context, key string) (bool, error) {
	first := c[key]
	delete(c, key)
	return !first, nil
}

// Prune deletes up to limit rows older than retention, and returns how many.
func Prune(ctx context.Context, db postgres.Querier, retention time.Duration, limit int) (int64, error) {
	return postgres.Prune(ctx, db, "inbox", "handled_at", retention, limit)
}
