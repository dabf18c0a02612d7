package outbox

import (
	"context"
	"database/sql"

	"github.com/ThreeDotsLabs/watermill/message"

	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
)

// BatchSize is the most rows that are in flight to the broker at once.
const BatchSize = 256

// Poll returns the subscriber that feeds Forward with every row that is due.
func (o *Outbox) Poll() message.Subscriber { return reconnect.Subscriber("forward the outbox", o.poll) }

func (o *Outbox) poll(ctx context.Context, _ string, out chan<- *message.Message) error {
	for ctx.Err() == nil {
		size, err := o.Send(out, o.Due("true"))
		if err != nil {
			return err
		}
		if size < BatchSize {
			o.wakeup.Sleep(ctx)
		}
	}
	return nil
}

// Batch picks the rows to send, in the transaction that will mark them.
type Batch func(*sql.Tx) ([]Row, error)

// Due locks the oldest rows that are due and meet an SQL condition, whose parameters begin at $2.
//
// Rows are selected by their state, with no cursor, so a transaction that commits late is not
// skipped and one that stays open holds nothing back.
func (o *Outbox) Due(condition string, args ...any) Batch {
	return func(tx *sql.Tx) ([]Row, error) {
		return postgres.All(context.Background(), tx, (*Row).fields, `
			SELECT seq, event_id, aggregate, type, received IS NOT NULL, `+BodyColumn+` FROM `+o.Table.name()+`
			WHERE published_at IS NULL AND dead_at IS NULL AND next_attempt_at <= statement_timestamp()
				AND (`+condition+`)
			ORDER BY next_attempt_at LIMIT $1 FOR UPDATE SKIP LOCKED`, append([]any{BatchSize}, args...)...)
	}
}
