package lab

import (
	"context"
	"database/sql"
	"log/slog"

	"github.com/ThreeDotsLabs/watermill/message"

	"orderflow/internal/shop/saga"
	"orderflow/internal/shop/standin"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
	"orderflow/shared/work"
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
		return postgres.InTx(context.Background(), w.db, func(tx *sql.Tx) error {
			return outbox.Write(tx, standin.Envelopes(saga.Front, w.job))
		})
	})
}

// write is a business transaction that has yet to commit, and its events.
type write struct {
	db        *sql.DB
	tx        *sql.Tx
	job       *work.Work
	emitted   []standin.Message
	publisher message.Publisher
}

func (w write) publish() error {
	for _, msg := range w.emitted {
		if err := w.publisher.Publish(msg.Type, message.NewMessage(msg.ID, message.Payload(msg.Body))); err != nil {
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
		commit := func(ctx context.Context, job *work.Work) (err error) {
			w := write{db: db, job: job, publisher: publisher}
			if w.tx, err = db.BeginTx(ctx, nil); err != nil {
				return err
			}
			defer w.tx.Rollback()
			if err := standin.Tables.Run(ctx, w.tx, job); err != nil {
				return err
			}
			w.emitted = standin.Emitted(saga.Front, job)
			return finish(w)
		}
		return p.TakeOrders(ctx, p.listen, standin.Store(db, commit))
	}
}
