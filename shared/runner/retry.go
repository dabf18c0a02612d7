package runner

import (
	"context"
	"errors"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"orderflow/shared/failure"
	"orderflow/shared/outbox"
	"orderflow/shared/reconnect"
)

// retryLater acknowledges a failed message once it is parked in the outbox. If the database is
// away too, the message is simply held: neither lost, nor spinning, nor spending attempts.
func (p *process) retryLater(running context.Context) message.HandlerMiddleware {
	return func(next message.HandlerFunc) message.HandlerFunc {
		return func(msg *message.Message) ([]*message.Message, error) {
			p.inFlight.Add(1)
			defer p.inFlight.Add(-1)
			return nil, reconnect.Until(running, "handle a message or store it for a retry", func() error {
				_, cause := next(msg)
				if cause == nil {
					return nil
				}
				head, _, _, _ := p.decode(msg.Payload) // what cannot be read is parked without a name
				if err := p.outbox.Park(head, msg.Payload, cause); err != nil {
					return errors.Join(cause, err, outbox.CatchUp(running, p.outbox.DB))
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
