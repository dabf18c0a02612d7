// Package outboxonly adds the outbox, and nothing else of ours, to a program with its own *sql.DB.
package outboxonly

import (
	"context"
	"database/sql"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"

	"orderflow/examples/signup/contract"
	"orderflow/shared/events"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
)

// guide: outbox

// Migrate creates the outbox's table.
func Migrate(ctx context.Context, databaseURL string) error {
	return postgres.Migrate(ctx, databaseURL, outbox.Schema)
}

// SignUp writes a row and its event on your transaction. Both commit, or neither does.
func SignUp(ctx context.Context, tx *sql.Tx, user string) error {
	if _, err := tx.ExecContext(ctx, `INSERT INTO users VALUES ($1)`, user); err != nil {
		return err
	}
	event := events.Wrap(watermill.NewUUID(), "accounts", contract.SignedUp{User: user})
	return outbox.Write(tx, []events.Envelope[events.Event]{event})
}

// Forward publishes each committed event, with its type as the topic, until ctx ends.
func Forward(ctx context.Context, db *sql.DB, to message.Publisher) error {
	box := outbox.New(db, "accounts", outbox.Retry{Base: time.Second})
	return outbox.Forward(ctx, box.Poll(), outbox.Patient{Publisher: to}, watermill.NopLogger{})
}
