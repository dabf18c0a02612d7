// Package outbox is the transactional outbox: events are written in the business transaction,
// forwarded after it commits, and retried from the same table when either side fails.
package outbox

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json/v2"
	"fmt"

	"github.com/ThreeDotsLabs/watermill"
	watermillsql "github.com/ThreeDotsLabs/watermill-sql/v3/pkg/sql"
	"github.com/ThreeDotsLabs/watermill/components/forwarder"
	"github.com/ThreeDotsLabs/watermill/message"

	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/postgres"
)

const forwarderTopic = "outbox"

// The metadata that a message has on its way into the table, and out of it.
const (
	SubjectKey = "subject"
	typeKey    = "type"
)

// Outbox is one service's outbox table.
type Outbox struct {
	DB    *sql.DB
	Table Table
	// Queue is the service's own, to which received messages return.
	Queue string
	// Moved, if set, says whether a type is now other services' to handle. A received message of
	// that type goes to them instead.
	Moved func(eventType string) bool
	Retry Retry
	// Failed, if set, is called after every failed try.
	Failed func(Failure)

	wakeup postgres.Wakeup
}

// New returns the outbox in db.
func (t Table) New(db *sql.DB, queue string, retry Retry) *Outbox {
	return &Outbox{DB: db, Table: t, Queue: queue, Retry: retry, wakeup: postgres.NewWakeup()}
}

// Write publishes events on the business transaction, through Watermill's SQL publisher.
// They become visible to the forwarder when tx commits, and never if it does not.
func (t Table) Write(tx *sql.Tx, envelopes []events.Envelope[events.Event]) error {
	if len(envelopes) == 0 {
		return nil
	}
	config := watermillsql.PublisherConfig{SchemaAdapter: inserter{table: t}}
	publisher, err := watermillsql.NewPublisher(tx, config, nil)
	if err != nil {
		return err
	}
	messages := make([]*message.Message, len(envelopes))
	for i, envelope := range envelopes {
		body, err := encode(envelope)
		if err != nil {
			return failure.AsPermanent(fmt.Errorf("%s cannot be sent: %s", envelope.Type, err.Error()))
		}
		messages[i] = message.NewMessage(envelope.ID, body)
		messages[i].Metadata = message.Metadata{SubjectKey: envelope.Subject, typeKey: envelope.Type}
	}
	return publisher.Publish(forwarderTopic, messages...)
}

// encode stops a bad event while its transaction can still be rolled back.
func encode(envelope events.Envelope[events.Event]) ([]byte, error) {
	body, err := json.Marshal(envelope, events.Format)
	if len(body) > events.MaxSize {
		err = fmt.Errorf("it has %d bytes; the limit is %d", len(body), events.MaxSize)
	}
	return body, cmp.Or(events.Check(envelope.Data), err)
}

// Forward runs Watermill's forwarder from the outbox's rows to a publisher, until ctx ends. The rows
// are claimed in poll.go, and marked in send.go. Publish must return nil only once the message is safe
// in every subscriber's queue.
func Forward(ctx context.Context, rows message.Subscriber, to message.Publisher, logger watermill.LoggerAdapter) error {
	f, err := forwarder.NewForwarder(rows, to, logger, forwarder.Config{
		ForwarderTopic: forwarderTopic,
		Marshaler:      envelopes{},
		Middlewares:    []message.HandlerMiddleware{reportToRow},
	})
	if err != nil {
		return err
	}
	return f.Run(ctx)
}
