// Package outboxonly adds the outbox, and nothing else of ours, to a program with its own *sql.DB.
package outboxonly

import (
	"context"
	"database/sql"
	"time"

	"github.com/ThreeDotsLabs/watermill"

	"orderflow/shared/broker"
	"orderflow/shared/events"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
)

// SignedUp says that an account now exists.
type SignedUp struct {
	User string `json:"user"`
}

func (SignedUp) Type() string      { return "user.signed_up" }
func (e SignedUp) Subject() string { return e.User }
func (e SignedUp) Validate() error { return events.CheckLine("user", e.User, 100) }

// box is in a PostgreSQL schema of its own, so it cannot clash with a table of yours.
var box = outbox.In("events")

// Migrate creates the outbox's schema and table.
func Migrate(ctx context.Context, databaseURL string) error {
	return postgres.Migrate(ctx, databaseURL, box.Schema())
}

// SignUp writes a row and its event on your transaction. Both commit, or neither does.
func SignUp(ctx context.Context, tx *sql.Tx, user string) error {
	if _, err := tx.ExecContext(ctx, `INSERT INTO users VALUES ($1)`, user); err != nil {
		return err
	}
	event := events.Wrap(watermill.NewUUID(), "accounts", SignedUp{User: user})
	return box.Write(tx, []events.Envelope[events.Event]{event})
}

// Forward publishes each committed event to RabbitMQ, until ctx ends.
func Forward(ctx context.Context, db *sql.DB, amqpURL string) error {
	rabbitMQ, err := broker.New([]string{amqpURL}, events.Bindings{
		Exchange: "signup",
		Queues:   []events.Queue{{Name: "signup.credits", Types: []string{"user.signed_up"}}},
	})
	if err != nil {
		return err
	}
	rows := box.New(db, "accounts", outbox.Retry{Base: time.Second})
	return outbox.Forward(ctx, rows.Poll(), rabbitMQ.Publisher(), watermill.NopLogger{})
}
