package lab

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"log/slog"

	"github.com/ThreeDotsLabs/watermill/message"

	"orderflow/shared/events"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
	"orderflow/shared/service"
)

// DO NOT COPY: each of these four is a way to lose orders or money.

func publishBeforeCommit(w write) error {
	if err := w.publish(); err != nil {
		return err
	}
	return w.tx.Commit()
}

func publishAfterCommit(w write) error {
	return w.afterCommit(w.publish)
}

func fireAndForget(w write) error {
	return w.afterCommit(func() error {
		go reconnect.Keep(context.Background(), "publish", w.publish)
		return nil
	})
}

func separateTransaction(w write) error {
	return w.afterCommit(func() error {
		defer outbox.Notify(context.Background(), w.db)
		return postgres.InTx(context.Background(), w.db, func(tx *sql.Tx) error { return outbox.Write(tx, w.events) })
	})
}

// write is a business transaction that has yet to commit, and its events.
type write struct {
	db        *sql.DB
	tx        *sql.Tx
	events    []events.Envelope[events.Event]
	publisher message.Publisher
}

func (w write) publish() error {
	for _, event := range w.events {
		body, err := json.Marshal(event)
		if err == nil {
			err = w.publisher.Publish(event.Type, message.NewMessage(event.ID, body))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// afterCommit can only log a failure of then: the order is stored, so the customer is told so.
func (w write) afterCommit(then func() error) error {
	if err := w.tx.Commit(); err != nil {
		return err
	}
	if err := then(); err != nil {
		slog.Error("the order is stored, but its event is not", "error", err)
	}
	return nil
}

// dualWrite takes orders beside the ordinary orders service, and ends their transactions with finish.
func dualWrite(finish func(write) error) func(context.Context, *process) error {
	return func(ctx context.Context, p *process) error {
		db, err := postgres.Open(p.Parts["orders"].DatabaseURL)
		if err != nil {
			return err
		}
		publisher := p.broker.Publisher()
		// Connect now, so that no order waits for the connection.
		if err := publisher.Publish("lab.started", message.NewMessage("", nil)); err != nil {
			return err
		}
		return p.TakeOrders(ctx, p.listen, db, func(ctx context.Context, step service.Step) error {
			w := write{db: db, publisher: publisher}
			var err error
			if w.tx, err = db.BeginTx(ctx, nil); err != nil {
				return err
			}
			defer w.tx.Rollback()
			tx := service.Tx{Querier: w.tx}
			if err := step(ctx, &tx); err != nil {
				return err
			}
			for _, event := range tx.Emitted {
				w.events = append(w.events, events.Wrap(rand.Text(), "orders", event))
			}
			return finish(w)
		})
	}
}
