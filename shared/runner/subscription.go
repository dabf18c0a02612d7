package runner

import (
	"context"
	"errors"

	"github.com/ThreeDotsLabs/watermill/message"

	"orderflow/shared/reconnect"
)

// resubscribing subscribes again whenever a transport's subscriber fails or closes its channel. A router would
// stop in the first case, and in the second go on running without the handler.
func (p *process) resubscribing(transport message.Subscriber) message.Subscriber {
	session := func(ctx context.Context, queue string, out chan<- *message.Message) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		messages, err := transport.Subscribe(ctx, queue)
		if err != nil {
			return err
		}
		p.subscribed.Store(true)
		defer p.subscribed.Store(false)
		for msg := range messages {
			out <- msg
		}
		if ctx.Err() != nil {
			return nil
		}
		return errors.New("the subscription ended")
	}
	return closingBoth{reconnect.Subscriber("subscribe to the queue", session), transport}
}

type closingBoth struct {
	message.Subscriber
	transport message.Subscriber
}

func (c closingBoth) Close() error { return errors.Join(c.transport.Close(), c.Subscriber.Close()) }
