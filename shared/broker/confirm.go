package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/postgres"
)

const (
	// A quorum queue whose node dies in its first half second can come back empty.
	settleTime = 750 * time.Millisecond
	// More than can be in flight, because the client stalls on a full channel.
	maxReturns = 4096
)

// confirming is a session in confirm mode.
type confirming struct {
	*session
	bindings events.Bindings
	returned chan amqp.Return
	closed   func() *amqp.Error // why the channel closed; blocks until it has
	blocked  atomic.Bool
	largest  atomic.Int64
	exist    *postgres.Batcher[[]string]

	mu      sync.Mutex
	boundAt map[string]time.Time // by topic
	// refused says, by name, why a queue cannot be used.
	refused map[string]error
}

func (b *Broker) openConfirming() (*confirming, error) {
	s, err := b.connect()
	if err != nil {
		return nil, err
	}
	refused, err := b.declareAll(s)
	if err := errors.Join(err, s.promptly(func() error { return s.Confirm(false) })); err != nil {
		s.close()
		return nil, failure.AsOutage(err)
	}
	closes := s.NotifyClose(make(chan *amqp.Error, 1))
	c := &confirming{
		session:  s,
		bindings: b.bindings,
		returned: s.NotifyReturn(make(chan amqp.Return, maxReturns)),
		closed:   sync.OnceValue(func() *amqp.Error { return <-closes }),
		boundAt:  map[string]time.Time{},
		refused:  refused,
	}
	c.exist = c.newQueueCheck()
	alarms := s.connection.NotifyBlocked(make(chan amqp.Blocking, 1))
	go func() {
		for alarm := range alarms {
			c.blocked.Store(alarm.Active)
		}
	}()
	time.Sleep(settleTime)
	return c, nil
}

// recheck takes queues into use once they are repaired.
func (b *Broker) recheck(c *confirming) {
	if len(c.refused) == 0 { // only this goroutine writes it
		return
	}
	refused, err := b.declareAll(c.session)
	time.Sleep(settleTime)
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.refused = refused
	}
}

// publish returns nil once the broker has confirmed the message into every subscriber's queue. If one
// of those is unusable the others still get it, and the message is kept for later.
func (c *confirming) publish(topic string, msg amqp.Publishing) error {
	queues, missed := c.queuesOf(topic)
	var confirm *amqp.DeferredConfirmation
	if err := c.promptly(func() (err error) { confirm, err = c.send(topic, queues, msg); return err }); err != nil {
		return failure.AsOutage(err)
	}
	select {
	case <-confirm.Done():
	case <-time.After(timeout):
		if !c.blocked.Load() {
			c.cut()
		}
		return failure.AsOutage(errors.New("the broker did not confirm in time"))
	}
	if err := c.verdict(confirm.Acked(), len(msg.Body)); err != nil {
		return err
	}
	return cmp.Or(c.exist.Do(context.Background(), queues), missed)
}

// queuesOf returns the usable queues that a topic must reach, and why it will miss any other.
func (c *confirming) queuesOf(topic string) (queues []string, missed error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, queue := range c.bindings.Reached(topic) {
		if why := c.refused[queue.Name]; why != nil {
			missed = failure.AsLater(why, 0)
		} else {
			queues = append(queues, queue.Name)
		}
	}
	return queues, missed
}

func (c *confirming) send(topic string, queues []string, msg amqp.Publishing) (*amqp.DeferredConfirmation, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.largest.Store(max(c.largest.Load(), int64(len(msg.Body))))

	exchange := c.bindings.Exchange
	if slices.Contains(queues, topic) {
		exchange = "" // a retry goes to the queue that it came from, and no other
	} else if err := c.restateBindings(topic, queues); err != nil {
		return nil, err
	}
	mandatory := len(queues) > 0
	return c.PublishWithDeferredConfirm(exchange, topic, mandatory, false, msg)
}

// verdict decides whether a settled message is safe, and if not, whose fault that is.
func (c *confirming) verdict(acked bool, size int) error {
	switch {
	case len(c.returned) > 0: // a return precedes its confirm
		return failure.AsOutage(errors.New("the broker had no queue for a message"))
	case acked:
		return nil
	case !c.IsClosed() && !c.connection.IsClosed():
		return failure.AsLater(errors.New("the broker refused the message: a subscriber's queue is full or failing"), 0)
	}
	// One oversized message closes the channel under all the others. The largest is surely guilty.
	reason := c.closed()
	if reason != nil && reason.Code == amqp.PreconditionFailed && int64(size) == c.largest.Load() {
		return fmt.Errorf("the broker refused the message: %s", reason.Reason)
	}
	return failure.AsOutage(errors.New("the channel to the broker closed: " + fmt.Sprint(reason)))
}
