package runner

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
)

// retryLater acknowledges a failed message once it is parked in the outbox. If the database is
// away too, the message is simply held: neither lost, nor spinning, nor spending attempts.
func (p *process) retryLater(running context.Context) message.HandlerMiddleware {
	return func(next message.HandlerFunc) message.HandlerFunc {
		return func(msg *message.Message) ([]*message.Message, error) {
			return nil, reconnect.Until(running, "handle a message or store it for a retry", func() error {
				_, cause := next(msg)
				if cause == nil {
					return nil
				}
				if err := p.park(msg, cause); err != nil {
					return errors.Join(cause, err)
				}
				if failure.KindOf(cause) == failure.Outage {
					// Every message is failing: slow the queue down.
					reconnect.Pause(running, min(p.RetryBase, time.Second))
				}
				return nil
			})
		}
	}
}

// park stores a failed message in the outbox. It runs none of the service's code, which may be what failed.
func (p *process) park(msg *message.Message, cause error) error {
	envelope, _ := events.Open(msg.Payload) // what cannot be read is parked without a name
	envelope.Subject = cmp.Or(envelope.Subject, postgres.Storable(msg.Metadata[outbox.SubjectKey]))
	if err := p.outbox.Park(envelope.Head, msg.Payload, cause); err != nil {
		return errors.Join(err, outbox.CatchUp(context.Background(), p.outbox.DB))
	}
	return nil
}
