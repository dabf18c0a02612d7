package outbox

import (
	"context"
	"database/sql"
	"encoding/json/v2"
	"errors"

	"github.com/ThreeDotsLabs/watermill/components/forwarder"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/lib/pq"

	"orderflow/shared/failure"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
)

// Row is a pending row on its way to the forwarder.
type Row struct {
	Seq     int64
	EventID string
	Subject string
	Type    string
	// Received says that the service could not handle this message, rather than that it emitted it.
	Received bool
	Body     []byte

	// err is the publisher's answer.
	err error
}

func (r *Row) fields() []any {
	return []any{&r.Seq, &r.EventID, &r.Subject, &r.Type, &r.Received, &r.Body}
}

// Send forwards one batch, marks the rows that were confirmed, and returns the batch's size. A row
// that was refused waits for a retry. Rows that met an outage stay as they were, and it is returned.
func (o *Outbox) Send(out chan<- *message.Message, batch Batch) (size int, _ error) {
	var outage error
	err := postgres.InTx(context.Background(), o.DB, func(tx *sql.Tx) error {
		rows, err := batch(tx)
		if err != nil || len(rows) == 0 {
			return err
		}
		size = len(rows)
		o.handOver(rows, out)
		var confirmed pq.Int64Array
		for _, row := range rows {
			switch {
			case row.err == nil:
				confirmed = append(confirmed, row.Seq)
			case failure.KindOf(row.err) == failure.Outage:
				outage = row.err
			default:
				if err := o.recordFailure(tx, row.Seq, row.err); err != nil {
					return err
				}
			}
		}
		// This commit need not wait for the disk: a mark that is lost only causes a duplicate.
		_, err = tx.Exec(`
			UPDATE `+o.Table.name()+` SET published_at = greatest(now(), created_at)
			FROM set_config('synchronous_commit', 'off', true) WHERE seq = ANY ($1) AND dead_at IS NULL`, confirmed)
		return err
	})
	return size, errors.Join(err, outage)
}

type rowKey struct{}

// handOver gives all rows to the forwarder at once, so that their confirms overlap, and waits for them.
func (o *Outbox) handOver(rows []Row, out chan<- *message.Message) {
	toForwarder := &handing{out: out}
	enveloping := forwarder.NewPublisher(toForwarder,
		forwarder.PublisherConfig{ForwarderTopic: forwarderTopic, Marshaler: envelopes{}})
	for i := range rows {
		row := &rows[i]
		row.err = errors.New("the publisher gave no answer") // stands if it panics
		topic := row.Type
		if row.Received && (o.Moved == nil || !o.Moved(row.Type)) {
			topic = o.Queue
		}
		withRow := context.WithValue(context.Background(), rowKey{}, row)
		msg := message.NewMessageWithContext(withRow, row.EventID, row.Body)
		msg.Metadata[SubjectKey] = row.Subject
		if err := enveloping.Publish(topic, msg); err != nil {
			row.err = failure.AsPermanent(err)
		}
	}
	for _, msg := range toForwarder.handed {
		reconnect.Acked(msg)
	}
}

// envelopes is the forwarder's default Marshaler on encoding/json/v2, which reads each message once and not twice.
type envelopes struct{}

func (envelopes) Marshal(envelope any) ([]byte, error)      { return json.Marshal(envelope) }
func (envelopes) Unmarshal(text []byte, envelope any) error { return json.Unmarshal(text, envelope) }

// handing is a publisher whose destination is the forwarder's input.
type handing struct {
	out    chan<- *message.Message
	handed []*message.Message
}

func (h *handing) Publish(_ string, messages ...*message.Message) error {
	for _, msg := range messages {
		h.out <- msg
	}
	h.handed = append(h.handed, messages...)
	return nil
}

func (*handing) Close() error { return nil }

// reportToRow takes the publisher's error back to Send, which a bare Nack cannot do.
func reportToRow(forward message.HandlerFunc) message.HandlerFunc {
	return func(msg *message.Message) ([]*message.Message, error) {
		row := msg.Context().Value(rowKey{}).(*Row)
		_, row.err = forward(msg)
		return nil, nil
	}
}
