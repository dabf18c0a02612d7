// Package inbox remembers which events each handler has seen, in the handler's own transaction.
// If the handler fails, the memory is rolled back with its work, and the redelivery is handled.
package inbox

import (
	"context"
	"embed"
	"errors"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"
	"github.com/lib/pq"

	"orderflow/shared/postgres"
)

//go:embed migrations
var migrations embed.FS

// Schema creates the inbox table.
var Schema = postgres.Schema{Owner: "inbox", Files: migrations}

// Key is one event at one handler.
type Key struct{ EventID, Handler string }

// Claims holds the keys that one transaction was the first to record.
type Claims map[Key]bool

// Claim records all of a transaction's keys in one statement. It waits for any other transaction
// that is recording one of them, so of two concurrent deliveries exactly one is first.
func Claim(ctx context.Context, tx postgres.Querier, keys []Key) (Claims, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	ids, handlers := make(pq.StringArray, len(keys)), make(pq.StringArray, len(keys))
	for i, key := range keys {
		ids[i], handlers[i] = key.EventID, key.Handler
	}
	first, err := postgres.All(ctx, tx, func(k *Key) []any { return []any{&k.EventID, &k.Handler} }, `
		WITH claimed AS (
			INSERT INTO inbox (event_id, handler, duplicates)
			SELECT id, handler, count(*) - 1 FROM unnest($1::text[], $2::text[]) AS keys (id, handler)
			GROUP BY id, handler ORDER BY id, handler
			ON CONFLICT (event_id, handler) DO UPDATE SET duplicates = inbox.duplicates + excluded.duplicates + 1
			RETURNING event_id, handler, xmax = 0 AS inserted)
		SELECT event_id, handler FROM claimed WHERE inserted`, ids, handlers)
	claims := make(Claims, len(first))
	for _, key := range first {
		claims[key] = true
	}
	return claims, err
}

type claimKey struct{}

type claim struct {
	claims  Claims
	handler string
}

// For returns the context in which the Deduplicator judges a message for a handler.
func (c Claims) For(ctx context.Context, handler string) context.Context {
	return context.WithValue(ctx, claimKey{}, claim{c, handler})
}

// Deduplicator is Watermill's middleware, keyed on the event id and backed by the inbox.
// Its defaults would lose events: a payload checksum as key, recorded before the handler runs.
func Deduplicator() *middleware.Deduplicator {
	return &middleware.Deduplicator{
		KeyFactory: func(msg *message.Message) (string, error) { return msg.UUID, nil },
		Repository: repository{},
		Timeout:    time.Minute,
	}
}

type repository struct{}

// IsDuplicate uses the claim up, so that a second copy in the same transaction is a duplicate too.
func (repository) IsDuplicate(ctx context.Context, eventID string) (bool, error) {
	c, ok := ctx.Value(claimKey{}).(claim)
	if !ok {
		return false, errors.New("the deduplicator must run inside the handler's transaction")
	}
	key := Key{eventID, c.handler}
	first := c.claims[key]
	delete(c.claims, key)
	return !first, nil
}

// Prune deletes up to limit rows older than retention, and returns how many.
func Prune(ctx context.Context, db postgres.Querier, retention time.Duration, limit int) (int64, error) {
	return postgres.Changed(db.ExecContext(ctx, `
		DELETE FROM inbox WHERE ctid = ANY (ARRAY(
			SELECT ctid FROM inbox WHERE handled_at < now() - make_interval(secs => $1)
			ORDER BY handled_at LIMIT $2 FOR UPDATE SKIP LOCKED))`, retention.Seconds(), limit))
}
