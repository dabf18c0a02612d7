package reconnect

import (
	"context"
	"sync"

	"github.com/ThreeDotsLabs/watermill/message"
)

// Session feeds a topic's messages to out until its source fails or ctx ends. It waits for the
// messages it has handed over before it returns.
type Session func(ctx context.Context, topic string, out chan<- *message.Message) error

// Subscriber makes a message.Subscriber of a Session, which it starts again after every failure.
// Its channel closes only on purpose: a router silently drops a handler whose channel closes.
func Subscriber(what string, session Session) message.Subscriber {
	closing, stop := context.WithCancel(context.Background())
	return &subscriber{what: what, session: session, closing: closing, stop: stop}
}

type subscriber struct {
	what    string
	session Session
	closing context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

func (s *subscriber) Subscribe(ctx context.Context, topic string) (<-chan *message.Message, error) {
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(s.closing, cancel)
	out := make(chan *message.Message)
	s.running.Go(func() {
		defer close(out)
		Keep(ctx, s.what, func() error { return s.session(ctx, topic, out) })
	})
	return out, nil
}

func (s *subscriber) Close() error {
	s.stop()
	s.running.Wait()
	return nil
}

// Acked waits until msg is settled, and says whether it was acknowledged.
func Acked(msg *message.Message) bool {
	select {
	case <-msg.Acked():
		return true
	case <-msg.Nacked():
		return false
	}
}
