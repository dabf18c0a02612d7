package broker

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	amqp "github.com/rabbitmq/amqp091-go"

	"orderflow/shared/reconnect"
)

const (
	// Prefetch is how many messages one replica handles at a time.
	Prefetch = 384
	// Acknowledgements are gathered for this long, since each one costs the queue a log entry.
	// No work waits for them.
	ackDelay = 10 * time.Millisecond
)

// Subscriber returns a subscriber whose topics are queue names. It hands over all prefetched
// messages at once, which is what lets them share a transaction.
func (b *Broker) Subscriber() message.Subscriber {
	b.cannotConsume.Store(true)
	return reconnect.Subscriber("consume from the broker", b.consume)
}

func (b *Broker) consume(ctx context.Context, queue string, out chan<- *message.Message) error {
	s, err := b.connect()
	if err != nil {
		return err
	}
	defer s.close() // returns to the queue whatever was not acknowledged
	err = b.declare(s, b.bindings.Reached(queue)[0])
	if trouble, lasting := errors.AsType[unusable](err); lasting {
		b.queueTrouble.Store(&trouble.error)
	}
	if err != nil {
		return err
	}
	if err := b.unbindRetired(s, queue); err != nil {
		return err
	}
	var deliveries <-chan amqp.Delivery
	asked := time.Now()
	if err := s.promptly(func() (err error) {
		if err = s.Qos(Prefetch, 0, false); err == nil {
			deliveries, err = s.Consume(queue, "", false, false, false, false, nil)
		}
		return err
	}); err != nil {
		if time.Since(asked) >= timeout { // the broker answered a moment ago, so the silence is the queue's
			err = leaderless(queue)
			b.queueTrouble.Store(&err)
			slog.Warn("cannot consume", "error", err) // every time, since a supervisor may act on it
		} else if strings.Contains(err.Error(), "noproc") { // its code is only "internal error"
			err = memberless(queue)
			b.queueTrouble.Store(&err)
		}
		return err
	}
	b.queueTrouble.Store(nil)
	b.cannotConsume.Store(false)
	defer b.cannotConsume.Store(true)

	open := unacked{session: s, settled: make(chan settlement, Prefetch)}
	var flush <-chan time.Time
	for stop := ctx.Done(); deliveries != nil || len(open.tags) > 0; {
		select {
		case delivery := <-deliveries:
			msg, ended := marshaler.Unmarshal(delivery)
			if ended == nil && slices.Contains(b.retired, delivery.RoutingKey) {
				ended = b.unbindRetired(s, queue) // a publisher of an earlier version has bound it again
			}
			if ended != nil {
				b.cannotConsume.Store(true)
				deliveries, err = nil, ended
				continue
			}
			open.tags = append(open.tags, delivery.DeliveryTag)
			out <- msg
			go func() { open.settled <- settlement{delivery.DeliveryTag, reconnect.Acked(msg)} }()
		case result := <-open.settled:
			open.results = append(open.results, result)
			if flush == nil {
				flush = time.After(ackDelay)
			}
		case <-flush:
			flush = nil
			if s.promptly(open.flush) != nil {
				s.cut()
			}
		case <-stop:
			deliveries, stop = nil, nil
		}
	}
	return err
}

type settlement struct {
	tag   uint64
	acked bool
}

// unacked tracks the deliveries that the broker has not had an answer to.
type unacked struct {
	*session
	tags    []uint64 // ascending
	settled chan settlement
	results []settlement
}

// flush acknowledges the oldest unbroken run of successes in one frame, and the rest one by one,
// so that a slow message holds back no other.
func (l *unacked) flush() (err error) {
	acked := make(map[uint64]bool, len(l.results))
	for _, result := range l.results {
		acked[result.tag] = result.acked
	}
	l.results = l.results[:0]
	run := 0
	for run < len(l.tags) && acked[l.tags[run]] {
		run++
	}
	if run > 0 {
		err = l.Ack(l.tags[run-1], true)
	}
	l.tags = slices.DeleteFunc(l.tags[run:], func(tag uint64) bool {
		success, settled := acked[tag]
		if success {
			err = errors.Join(err, l.Ack(tag, false))
		} else if settled {
			err = errors.Join(err, l.Nack(tag, false, true))
		}
		return settled
	})
	return err
}
