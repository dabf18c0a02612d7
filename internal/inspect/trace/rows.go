package trace

import (
	"context"
	"database/sql"
	"sync"
	"time"

	"github.com/lib/pq"

	"orderflow/internal/inspect/client"
	"orderflow/shared/events"
	"orderflow/shared/journal"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
)

// records is what one service's database holds about a subject.
type records struct {
	outbox  []outboxRow
	journal []journal.Entry
	inbox   []inboxRow
}

type outboxRow struct {
	events.Received
	seq                      int64
	body                     []byte
	received                 bool
	created                  time.Time
	published, lastPublished *time.Time
	waitingAgain             bool
	failures                 int
	lastError                string
	dead                     bool
}

type inboxRow struct {
	eventID, source string
	handled         time.Time
	duplicates      int
}

// readRecords returns them by service, and the errors of the services whose databases did not answer.
func readRecords(ctx context.Context, system *client.System, subject string) (map[string]*records, map[string]error) {
	all, failures := map[string]*records{}, map[string]error{}
	for _, name := range system.Services() {
		all[name] = &records{}
	}
	inEach := func(read func(*sql.DB, *records) error) {
		var mu sync.Mutex
		var reading sync.WaitGroup
		for name, own := range all {
			reading.Go(func() {
				err := read(system.DB(name), own)
				mu.Lock()
				defer mu.Unlock()
				if err != nil && !client.NeverStarted(err) {
					failures[name] = err
				}
			})
		}
		reading.Wait()
	}
	inEach(func(db *sql.DB, own *records) error { return own.readSent(ctx, db, subject) })
	var ids pq.StringArray
	for _, own := range all {
		for _, row := range own.outbox {
			ids = append(ids, row.ID)
		}
		for _, entry := range own.journal {
			ids = append(ids, entry.Cause.ID)
		}
	}
	inEach(func(db *sql.DB, own *records) (err error) {
		fields := func(r *inboxRow) []any { return []any{&r.eventID, &r.source, &r.handled, &r.duplicates} }
		own.inbox, err = postgres.All(ctx, db, fields,
			`SELECT event_id, source, handled_at, duplicates FROM inbox WHERE event_id = ANY ($1)`, ids)
		return err
	})
	return all, failures
}

// readSent takes one snapshot, so that each step comes with its events.
func (r *records) readSent(ctx context.Context, db *sql.DB, subject string) error {
	tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return err
	}
	defer tx.Rollback()
	fields := func(r *outboxRow) []any {
		return []any{
			&r.seq, &r.body, &r.received, &r.created, &r.published, &r.lastPublished, &r.waitingAgain,
			&r.failures, &r.lastError, &r.dead,
		}
	}
	if r.outbox, err = postgres.All(ctx, tx, fields, `
		SELECT seq, `+outbox.BodyColumn+`, received IS NOT NULL, created_at,
			coalesce(first_published_at, published_at), published_at, published_at IS NULL,
			failures, coalesce(last_error, ''), dead_at IS NOT NULL
		FROM outbox WHERE aggregate = $1 ORDER BY seq`, subject); err != nil {
		return err
	}
	for i, row := range r.outbox {
		r.outbox[i].Received, _ = events.Open(row.body) // it has a subject, so it opens far enough
	}
	r.journal, err = journal.Read(ctx, tx, subject)
	return err
}
