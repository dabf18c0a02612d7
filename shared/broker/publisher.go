package broker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"orderflow/shared/failure"
	"orderflow/shared/reconnect"
)

const maxRoutingKey = 255

var errAlarm = failure.AsOutage(errors.New("the broker is short of memory or disk, and takes no messages"))

// Publisher returns a publisher whose Publish succeeds only on the broker's confirm. Concurrent
// calls share one channel, so their confirms overlap.
func (b *Broker) Publisher() message.Publisher {
	ctx, stop := context.WithCancel(context.Background())
	p := &publisher{Broker: b, stop: stop}
	b.cannotPublish.Store(true)
	p.connecting.Go(func() { // ahead of need, so that no message waits for the connection to settle
		for alive := true; alive; alive = reconnect.Pause(ctx, 250*time.Millisecond) {
			current, err := p.ready()
			b.cannotPublish.Store(err != nil)
			if errors.Is(err, errAlarm) {
				b.publishTrouble.Store(&err)
			} else {
				b.publishTrouble.Store(nil)
			}
			if err == nil {
				b.recheck(current)
			}
		}
	})
	return p
}

type publisher struct {
	*Broker
	stop       context.CancelFunc
	connecting sync.WaitGroup

	mu       sync.Mutex
	current  *confirming
	failedAt time.Time
	failure  error
}

func (p *publisher) Publish(topic string, messages ...*message.Message) error {
	for _, msg := range messages {
		if err := p.publish(topic, msg); err != nil {
			return err
		}
	}
	return nil
}

func (p *publisher) publish(topic string, msg *message.Message) error {
	body, err := marshaler.Marshal(msg)
	if err != nil {
		return err
	}
	if len(topic) > maxRoutingKey { // the client's own error would look like an outage
		return failure.AsPermanent(fmt.Errorf("a routing key has at most %d bytes", maxRoutingKey))
	}
	s, err := p.ready()
	if err != nil {
		return err
	}
	return s.publish(topic, body)
}

// ready returns a channel that is fit to publish on, and replaces one that is not.
func (p *publisher) ready() (*confirming, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current != nil && (p.current.IsClosed() || len(p.current.returned) > 0) {
		p.current.close()
		p.current = nil
	}
	// The rest of a batch shares the first failure, rather than each waiting for its own.
	if p.current == nil && time.Since(p.failedAt) > 100*time.Millisecond {
		if p.current, p.failure = p.openConfirming(); p.failure != nil {
			p.failedAt = time.Now()
		}
	}
	switch {
	case p.current == nil:
		return nil, p.failure
	case p.current.blocked.Load():
		return nil, errAlarm
	}
	return p.current, nil
}

func (p *publisher) Close() error {
	p.stop()
	p.connecting.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current != nil {
		p.current.close()
	}
	return nil
}
