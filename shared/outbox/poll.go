package outbox

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/lib/pq"

	"orderflow/shared/failure"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
)

const (
	// BatchSize is the most rows that are in flight to the broker at once.
	BatchSize = 256
	// SeqKey is the metadata key under which a forwarded message carries its row's number.
	SeqKey = "outbox_seq"

	pollInterval = time.Second
)

// Outbox is one service's outbox table.
type Outbox struct {
	DB    *sql.DB
	Retry Retry
	// Failed, if set, hears of every failed try.
	Failed func(Failure)

	wake chan struct{}
}

// New returns the outbox in db.
func New(db *sql.DB, retry Retry) *Outbox {
	return &Outbox{DB: db, Retry: retry, wake: make(chan struct{}, 1)}
}

// Poll returns the subscriber that feeds Forward with every row that is due.
func (o *Outbox) Poll() message.Subscriber {
	return reconnect.Subscriber("forward the outbox", func(ctx context.Context, _ string, out chan<- *message.Message) error {
		return o.PollRows(ctx, out, func() sql.NullTime { return sql.NullTime{} })
	})
}

// PollRows forwards due rows until ctx ends. It calls leaveSince before each batch: new rows
// written after the time that it returns, if any, are left to another relay.
//
// Rows are selected by their state, with no cursor, so a transaction that commits late is not
// skipped and one that stays open holds nothing back.
func (o *Outbox) PollRows(ctx context.Context, out chan<- *message.Message, leaveSince func() sql.NullTime) error {
	for ctx.Err() == nil {
		var claimed int
		var outage error
		since := leaveSince()
		err := postgres.InTx(context.Background(), o.DB, func(tx *sql.Tx) error {
			rows, err := postgres.All(context.Background(), tx, (*Row).fields, `
				SELECT seq, event_id, coalesce(queue, type), coalesce(received, convert_to(payload::text, 'UTF8')) FROM outbox
				WHERE published_at IS NULL AND dead_at IS NULL AND next_attempt_at <= statement_timestamp()
					AND ($2::timestamptz IS NULL OR created_at < $2 OR next_attempt_at > created_at)
				ORDER BY next_attempt_at LIMIT $1 FOR UPDATE SKIP LOCKED`, BatchSize, since)
			if claimed = len(rows); claimed == 0 {
				return err
			}
			outage, err = o.Send(tx, rows, out)
			return err
		})
		if err = errors.Join(err, outage); err != nil {
			return err
		}
		if claimed < BatchSize {
			select {
			case <-o.wake:
			case <-time.After(pollInterval):
			case <-ctx.Done():
			}
		}
	}
	return nil
}

// Row is a pending row on its way to the forwarder.
type Row struct {
	Seq     int64
	EventID string
	// Topic is the event's type or, for a received message, its queue.
	Topic string
	Body  []byte

	err error
}

func (r *Row) fields() []any { return []any{&r.Seq, &r.EventID, &r.Topic, &r.Body} }

type rowKey struct{}

// Send hands all rows to the forwarder at once, so that their confirms overlap, and then marks
// those that were confirmed. Rows that met an outage stay as they were.
func (o *Outbox) Send(tx *sql.Tx, rows []Row, out chan<- *message.Message) (outage, err error) {
	messages := make([]*message.Message, len(rows))
	for i, row := range rows {
		body, err := json.Marshal(parcel{row.Topic, row.EventID, row.Body, message.Metadata{SeqKey: strconv.FormatInt(row.Seq, 10)}})
		if err != nil {
			return nil, err
		}
		messages[i] = message.NewMessageWithContext(context.WithValue(context.Background(), rowKey{}, &rows[i]), row.EventID, body)
		out <- messages[i]
	}
	var confirmed pq.Int64Array
	for i, msg := range messages {
		switch row := &rows[i]; {
		case reconnect.Acked(msg) && row.err == nil:
			confirmed = append(confirmed, row.Seq)
		case failure.KindOf(row.err) == failure.Outage:
			outage = row.err
		default:
			err = errors.Join(err, o.recordFailure(tx, row.Seq, row.err))
		}
	}
	if err == nil {
		_, err = tx.Exec(`UPDATE outbox SET published_at = greatest(now(), created_at) WHERE seq = ANY ($1) AND dead_at IS NULL`, confirmed)
	}
	return outage, err
}

// reportToRow takes the publisher's error back to Send, which a bare Nack cannot do.
func reportToRow(forward message.HandlerFunc) message.HandlerFunc {
	return func(msg *message.Message) ([]*message.Message, error) {
		row := msg.Context().Value(rowKey{}).(*Row)
		row.err = errors.New("the publisher panicked")
		_, row.err = forward(msg)
		return nil, nil
	}
}
