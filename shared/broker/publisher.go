package broker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	amqp "github.com/rabbitmq/amqp091-go"

	"orderflow/shared/failure"
	"orderflow/shared/reconnect"
)

const (
	// A quorum queue whose node dies in its first half second can come back empty.
	settleTime = 750 * time.Millisecond
	// The broker does not report a lost binding while any other queue takes the message.
	rebindInterval = time.Second
	// More than can be in flight, because the client stalls on a full channel.
	maxReturns    = 4096
	maxRoutingKey = 255
)

// Publisher returns a publisher whose Publish succeeds only on the broker's confirm. Concurrent
// calls share one channel, so their confirms overlap.
func (b *Broker) Publisher() message.Publisher {
	ctx, stop := context.WithCancel(context.Background())
	p := &publisher{Broker: b, stop: stop}
	b.cannotPublish.Store(true)
	p.connecting.Go(func() { // ahead of need, so that no order waits for the connection to settle
		for alive := true; alive; alive = reconnect.Pause(ctx, 250*time.Millisecond) {
			_, err := p.ready("")
			b.cannotPublish.Store(err != nil)
		}
	})
	return p
}

type publisher struct {
	*Broker
	stop       context.CancelFunc
	connecting sync.WaitGroup

	mu       sync.Mutex
	current  *publishing
	failedAt time.Time
	failure  error
}

type publishing struct {
	*session
	returned chan amqp.Return
	closed   func() *amqp.Error // why the channel closed; blocks until it has
	blocked  atomic.Bool
	largest  int
	boundAt  map[string]time.Time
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
	if len(topic) > maxRoutingKey { // the client would cut it short, or break the connection
		return failure.AsPermanent(fmt.Errorf("a routing key has at most %d bytes", maxRoutingKey))
	}
	s, err := p.ready(topic)
	if err != nil {
		return err
	}
	exchange, subscribers := p.topology.Exchange, p.topology.Subscribers(topic)
	if len(subscribers) == 1 && topic == p.topology.Queue(subscribers[0].Name) {
		exchange = "" // a retry goes to the queue that it came from, and no other
	}
	var confirm *amqp.DeferredConfirmation
	err = s.promptly(func() (err error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		s.largest = max(s.largest, len(body.Body))
		confirm, err = s.PublishWithDeferredConfirm(exchange, topic, len(subscribers) > 0, false, body)
		return err
	})
	if err != nil {
		return failure.AsOutage(err)
	}
	select {
	case <-confirm.Done():
		return p.verdict(s, confirm.Acked(), len(body.Body))
	case <-time.After(patience):
		if !s.blocked.Load() {
			s.cut()
		}
		return failure.AsOutage(errors.New("the broker did not confirm in time"))
	}
}

// verdict decides whether a settled message is safe, and if not, whose fault that is.
func (p *publisher) verdict(s *publishing, acked bool, size int) error {
	switch {
	case len(s.returned) > 0: // a return precedes its confirm
		return failure.AsOutage(errors.New("the broker had no queue for a message"))
	case acked:
		return nil
	case !s.IsClosed() && !s.connection.IsClosed():
		return errors.New("the broker refused the message")
	}
	reason := s.closed()
	p.mu.Lock()
	defer p.mu.Unlock()
	// One oversized message closes the channel under all the others. The largest is surely guilty.
	if reason != nil && reason.Code == amqp.PreconditionFailed && size == s.largest {
		return fmt.Errorf("the broker refused the message: %s", reason.Reason)
	}
	return failure.AsOutage(errors.New("the channel to the broker closed: " + fmt.Sprint(reason)))
}

// ready returns a session on which topic's bindings are known to exist.
func (p *publisher) ready(topic string) (*publishing, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current != nil && (p.current.IsClosed() || len(p.current.returned) > 0) {
		p.current.close()
		p.current = nil
	}
	// The rest of a batch shares the first failure, rather than each waiting for its own.
	if p.current == nil && time.Since(p.failedAt) > 100*time.Millisecond {
		if p.current, p.failure = p.open(); p.failure != nil {
			p.failedAt = time.Now()
		}
	}
	switch {
	case p.current == nil:
		return nil, p.failure
	case p.current.blocked.Load():
		return nil, failure.AsOutage(errors.New("the broker has a resource alarm and takes no messages"))
	}
	return p.current, p.rebind(p.current, topic)
}

func (p *publisher) open() (*publishing, error) {
	opened, err := p.connect()
	if err != nil {
		return nil, err
	}
	if err := errors.Join(p.declare(opened), opened.promptly(func() error { return opened.Confirm(false) })); err != nil {
		opened.close()
		return nil, failure.AsOutage(err)
	}
	closes := opened.NotifyClose(make(chan *amqp.Error, 1))
	s := &publishing{
		session: opened, boundAt: map[string]time.Time{},
		returned: opened.NotifyReturn(make(chan amqp.Return, maxReturns)),
		closed:   sync.OnceValue(func() *amqp.Error { return <-closes }),
	}
	alarms := s.connection.NotifyBlocked(make(chan amqp.Blocking, 1))
	go func() {
		for alarm := range alarms {
			s.blocked.Store(alarm.Active)
		}
	}()
	time.Sleep(settleTime)
	return s, nil
}

func (p *publisher) rebind(s *publishing, topic string) error {
	if time.Since(s.boundAt[topic]) < rebindInterval {
		return nil
	}
	for _, subscriber := range p.topology.Subscribers(topic) {
		if _, isEvent := subscriber.HandlerFor(topic); !isEvent {
			continue
		}
		err := s.promptly(func() error {
			return s.QueueBind(p.topology.Queue(subscriber.Name), topic, p.topology.Exchange, false, nil)
		})
		if err != nil {
			return failure.AsOutage(err)
		}
	}
	s.boundAt[topic] = time.Now()
	return nil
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
