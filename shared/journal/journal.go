// Package journal keeps what each step did, in its own words, so that tools can tell it without guessing.
package journal

import (
	"context"
	"embed"
	"time"

	"github.com/lib/pq"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
)

//go:embed migrations
var migrations embed.FS

// Schema creates the journal table.
var Schema = postgres.Schema{Owner: "journal", Files: migrations}

// Discarded is the Effect of the entry that stands for a dead letter which an operator has deleted.
const Discarded = "discarded"

// Entry is one step that committed.
type Entry struct {
	// Cause has only its Subject if a request began the step.
	Cause               events.Head
	Step, Effect, Words string
	// Emitted holds the ids of the step's events, separated by spaces.
	Emitted string
	// At is when the entry was written, with the step's rows still locked. Write ignores it.
	At time.Time
}

func (e *Entry) columns() []*string {
	c := &e.Cause
	return []*string{&c.Subject, &e.Step, &c.Source, &c.ID, &c.Type, &c.CausationID, &e.Effect, &e.Words, &e.Emitted}
}

const columns = `subject, step, event_source, event_id, event_type, causation_id, effect, words, emitted`

// Write stores the entries of one transaction, in one statement.
func Write(ctx context.Context, tx postgres.Querier, entries []Entry) error {
	if len(entries) == 0 {
		return nil
	}
	var a [9]pq.StringArray
	for _, entry := range entries {
		entry.Words = postgres.Storable(entry.Words)
		for i, value := range entry.columns() {
			a[i] = append(a[i], *value)
		}
	}
	_, err := tx.ExecContext(ctx, `
		INSERT INTO journal (`+columns+`) SELECT * FROM unnest(
			$1::text[], $2::text[], $3::text[], $4::text[], $5::text[],
			$6::text[], $7::text[], $8::text[], $9::text[])`,
		a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8])
	return err
}

// Read returns the entries about a subject, oldest first.
func Read(ctx context.Context, db postgres.Querier, subject string) ([]Entry, error) {
	fields := func(e *Entry) []any {
		all := []any{&e.At}
		for _, column := range e.columns() {
			all = append(all, column)
		}
		return all
	}
	return postgres.All(ctx, db, fields, `SELECT at, `+columns+` FROM journal WHERE subject = $1 ORDER BY at`, subject)
}

// Prune deletes up to limit entries older than retention, and returns how many.
func Prune(ctx context.Context, db postgres.Querier, retention time.Duration, limit int) (int64, error) {
	return postgres.Prune(ctx, db, "journal", "at", retention, limit)
}
