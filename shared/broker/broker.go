// Package broker carries messages through RabbitMQ. It builds on watermill-amqp's connection,
// topology builder and marshaler interface, and brings its own publisher and subscriber, because
// the library's wait for one confirm, and one acknowledgement, at a time.
package broker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	watermillamqp "github.com/ThreeDotsLabs/watermill-amqp/v2/pkg/amqp"
	"github.com/ThreeDotsLabs/watermill/message"
	amqp "github.com/rabbitmq/amqp091-go"

	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/service"
)

const (
	heartbeat = 5 * time.Second
	// patience bounds every wait for the broker. It is shorter than the time for which PostgreSQL
	// lets the forwarder's transaction idle.
	patience = 5 * time.Second
)

// Broker is one RabbitMQ node, or several nodes of one cluster.
type Broker struct {
	urls     []string
	topology service.Topology
	nextNode atomic.Uint32

	cannotConsume, cannotPublish atomic.Bool
}

// New returns a Broker. It does not connect yet.
func New(urls []string, topology service.Topology) (*Broker, error) {
	if len(urls) == 0 {
		return nil, errors.New("an AMQP URL is needed")
	}
	for _, url := range urls {
		if _, err := amqp.ParseURI(url); err != nil { // err may repeat the password
			return nil, errors.New("an AMQP URL must look like amqp://user:password@host:5672/")
		}
	}
	return &Broker{urls: urls, topology: topology}, nil
}

// Connected says whether the subscriber and the publisher, of those that were asked for, are working.
func (b *Broker) Connected() bool { return !b.cannotConsume.Load() && !b.cannotPublish.Load() }

// session is one connection with one channel. After any error it is replaced, never mended.
type session struct {
	*amqp.Channel
	connection *amqp.Connection
	wrapper    *watermillamqp.ConnectionWrapper
	socket     net.Conn
}

// connect tries each node in turn.
func (b *Broker) connect() (s *session, err error) {
	for range b.urls {
		if s, err = dial(b.urls[int(b.nextNode.Add(1))%len(b.urls)]); err == nil {
			return s, nil
		}
	}
	return nil, failure.AsOutage(err)
}

func dial(url string) (*session, error) {
	s := &session{}
	var dialled atomic.Bool
	// The wrapper's own reconnection races with its readers and knows one node, so it gets one socket only.
	dialOnce := func(network, address string) (socket net.Conn, err error) {
		if dialled.Swap(true) {
			return nil, net.ErrClosed
		}
		s.socket, err = amqp.DefaultDial(patience)(network, address)
		return s.socket, err
	}
	var err error
	s.wrapper, err = watermillamqp.NewConnection(watermillamqp.ConnectionConfig{
		AmqpURI: url, AmqpConfig: &amqp.Config{Heartbeat: heartbeat, Dial: dialOnce},
	}, nil)
	if err != nil {
		return nil, err
	}
	s.connection = s.wrapper.Connection()
	if err := s.promptly(func() (err error) { s.Channel, err = s.connection.Channel(); return err }); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// promptly cuts the socket if call takes too long: the client's own calls have no time limit.
func (s *session) promptly(call func() error) error {
	defer time.AfterFunc(patience, s.cut).Stop()
	return call()
}

func (s *session) cut() { _ = s.socket.Close() }

func (s *session) close() {
	defer time.AfterFunc(time.Second, s.cut).Stop()
	_ = s.connection.Close() // it may be broken already
	_ = s.wrapper.Close()
}

// declare makes the exchange and every subscriber's queue and bindings. Publishers do it too: the
// broker confirms a message that no queue takes, so a service that has never run would miss it.
func (b *Broker) declare(s *session) error {
	config := watermillamqp.Config{
		Exchange: watermillamqp.ExchangeConfig{Type: amqp.ExchangeTopic, Durable: true},
		Queue: watermillamqp.QueueConfig{Durable: true, Arguments: amqp.Table{
			amqp.QueueTypeArg: amqp.QueueTypeQuorum,
			// RabbitMQ 4 drops a message after 20 deliveries, and -1 means zero on 3.x.
			"x-delivery-limit": int32(1_000_000_000),
		}},
	}
	var builder watermillamqp.DefaultTopologyBuilder
	for _, subscriber := range b.topology.Services {
		for _, handler := range subscriber.Handlers {
			config.QueueBind.GenerateRoutingKey = func(string) string { return handler.Consumes.Type() }
			queue := b.topology.Queue(subscriber.Name)
			err := s.promptly(func() error {
				return builder.BuildTopology(s.Channel, queue, b.topology.Exchange, config, watermill.NopLogger{})
			})
			if err != nil {
				return failure.AsOutage(fmt.Errorf("declaring %s: %w", queue, err))
			}
		}
	}
	return nil
}

// Depths returns how many messages wait in each service's queue, by service. Messages that a
// consumer has been handed are not among them.
func (b *Broker) Depths(context.Context) (map[string]int64, error) {
	s, err := b.connect()
	if err != nil {
		return nil, err
	}
	defer s.close()
	depths := map[string]int64{}
	return depths, s.promptly(func() error {
		for _, subscriber := range b.topology.Services {
			queue, err := s.QueueDeclarePassive(b.topology.Queue(subscriber.Name), true, false, false, false, nil)
			if refusal, ok := errors.AsType[*amqp.Error](err); ok && refusal.Code == amqp.NotFound {
				s.Channel, err = s.connection.Channel() // not declared yet; asking closed the channel
			}
			if err != nil {
				return err
			}
			depths[subscriber.Name] = int64(queue.Messages)
		}
		return nil
	})
}

// cloudEvents puts the body on the wire as it is, with no Watermill header. Unlike the default
// marshaler it never refuses a delivery for its content: that would requeue it past all middleware.
type cloudEvents struct{}

var marshaler watermillamqp.Marshaler = cloudEvents{}

func (cloudEvents) Marshal(msg *message.Message) (amqp.Publishing, error) {
	return amqp.Publishing{ContentType: events.ContentType, DeliveryMode: amqp.Persistent, Body: msg.Payload}, nil
}

func (cloudEvents) Unmarshal(delivery amqp.Delivery) (*message.Message, error) {
	if delivery.Acknowledger == nil { // the zero value, read from a closed channel
		return nil, errors.New("the broker ended the subscription")
	}
	return message.NewMessage("", delivery.Body), nil
}
