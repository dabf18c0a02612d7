package outbox

import (
	"context"
	"embed"
	"fmt"

	watermillsql "github.com/ThreeDotsLabs/watermill-sql/v3/pkg/sql"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/lib/pq"

	"orderflow/shared/postgres"
)

//go:embed migrations
var migrations embed.FS

// Table says where an outbox's table is. The zero value is the table outbox on the connection's search path, which is
// what the package's functions use.
type Table struct{ schema string }

// In returns the outbox in a PostgreSQL schema of its own, for an application that already has a table named outbox.
func In(schema string) Table { return Table{schema} }

// Schema creates the table, and its PostgreSQL schema if that is missing. Pass it to postgres.Migrate.
func (t Table) Schema() postgres.Schema {
	return postgres.Schema{Owner: "outbox", Files: migrations, In: t.schema}
}

// qualified is the SQL for the name of the table, or of its sequence.
func (t Table) qualified(name string) string {
	if t.schema == "" {
		return name
	}
	return pq.QuoteIdentifier(t.schema) + "." + name
}

func (t Table) name() string { return t.qualified("outbox") }

// Own records that the outbox in db is a service's, and refuses one that is another's. Two services
// that failed on the same message would share its row, and only one would get the retry.
func Own(ctx context.Context, db postgres.Querier, service string) error {
	var owner string
	err := db.QueryRowContext(ctx, `
		INSERT INTO outbox_owner (service) VALUES ($1)
		ON CONFLICT (only_row) DO UPDATE SET service = outbox_owner.service -- changes nothing, but returns the row
		RETURNING service`, service).Scan(&owner)
	if err == nil && owner != service {
		return fmt.Errorf("this database belongs to %s, says its table outbox_owner: give %s one of its own",
			owner, service)
	}
	return err
}

// BodyColumn is the SQL for a row's message, as bytes.
const BodyColumn = `coalesce(received, convert_to(payload::text, 'UTF8'))`

// SlotName is the SQL for the name of the replication slot from which package cdc reads this outbox.
const SlotName = `(SELECT concat_ws('_', 'outbox', oid, 'outbox'::regclass::oid)
	FROM pg_database WHERE datname = current_database())`

// CatchUp moves the outbox's sequence past its rows. A restore, or a switch to a logical replica, can
// leave it behind them, and then no event can be written.
func (t Table) CatchUp(ctx context.Context, db postgres.Querier) error {
	sequence := t.qualified("outbox_seq_seq")
	_, err := db.ExecContext(ctx, `
		SELECT setval($1, highest) FROM (SELECT max(seq) FROM `+t.name()+`) stored (highest), `+sequence+`
		WHERE highest > last_value OR (highest = last_value AND NOT is_called)`, sequence)
	return err
}

// inserter is the publisher's half of a SchemaAdapter. The other half serves Watermill's SQL
// subscriber, whose cursor we do not use.
type inserter struct {
	watermillsql.SchemaAdapter
	table Table
}

func (i inserter) InsertQuery(_ string, messages message.Messages) (watermillsql.Query, error) {
	var ids, aggregates, types pq.StringArray
	payloads := []byte{'['}
	for n, msg := range messages {
		ids = append(ids, msg.UUID)
		aggregates = append(aggregates, msg.Metadata[SubjectKey])
		types = append(types, msg.Metadata[typeKey])
		if n > 0 {
			payloads = append(payloads, ',')
		}
		payloads = append(payloads, msg.Payload...)
	}
	return watermillsql.Query{
		Query: `INSERT INTO ` + i.table.name() + ` (event_id, aggregate, type, payload)
			SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::text[]), json_array_elements($4)`,
		Args: []any{ids, aggregates, types, string(append(payloads, ']'))},
	}, nil
}
