// Package outbox is the transactional outbox: events are written in the business transaction,
// forwarded after it commits, and retried from the same table when either side fails.
package outbox

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/ThreeDotsLabs/watermill"
	watermillsql "github.com/ThreeDotsLabs/watermill-sql/v3/pkg/sql"
	"github.com/ThreeDotsLabs/watermill/components/forwarder"
	"github.com/ThreeDotsLabs/watermill/message"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
)

const (
	forwarderTopic = "outbox"
	aggregateKey   = "aggregate"
)

// Outbox is one service's outbox table.
type Outbox struct {
	DB *sql.DB
	// Queue is the service's own, to which received messages return.
	Queue string
	Retry Retry
	// Failed, if set, hears of every failed try.
	Failed func(Failure)

	wakeup postgres.Wakeup
}

// New returns the outbox in db.
func New(db *sql.DB, queue string, retry Retry) *Outbox {
	return &Outbox{DB: db, Queue: queue, Retry: retry, wakeup: postgres.NewWakeup()}
}

// Write publishes events on the business transaction, through Watermill's SQL publisher.
// They become visible to the forwarder when tx commits, and never if it does not.
func Write(tx *sql.Tx, envelopes []events.Envelope[events.Event]) error {
	rows, err := watermillsql.NewPublisher(tx, watermillsql.PublisherConfig{SchemaAdapter: table{}}, nil)
	if err != nil {
		return err
	}
	publisher := forwarder.NewPublisher(rows, forwarder.PublisherConfig{ForwarderTopic: forwarderTopic})

	byType := map[string][]*message.Message{}
	for _, envelope := range envelopes {
		body, err := json.Marshal(envelope)
		if err != nil {
			return err
		}
		msg := message.NewMessage(envelope.ID, body)
		msg.Metadata.Set(aggregateKey, envelope.Subject)
		byType[envelope.Type] = append(byType[envelope.Type], msg)
	}
	for eventType, messages := range byType {
		if err := publisher.Publish(eventType, messages...); err != nil {
			return err
		}
	}
	return nil
}

// Forward runs Watermill's forwarder from the outbox's rows to a publisher, until ctx ends. The rows
// are claimed in poll.go, and marked in send.go. Publish must return nil only once the message is safe
// in every subscriber's queue.
func Forward(ctx context.Context, rows message.Subscriber, to message.Publisher, logger watermill.LoggerAdapter) error {
	f, err := forwarder.NewForwarder(rows, to, logger, forwarder.Config{
		ForwarderTopic: forwarderTopic,
		Middlewares:    []message.HandlerMiddleware{reportToRow},
	})
	if err != nil {
		return err
	}
	return f.Run(ctx)
}
