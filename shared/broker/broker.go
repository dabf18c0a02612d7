// Package broker carries messages through RabbitMQ. It builds on watermill-amqp's connection,
// topology builder and marshaler interface, and brings its own publisher and subscriber, because
// the library's wait for one confirm, and one acknowledgement, at a time.
package broker

import (
	"errors"
	"sync/atomic"
	"time"

	"orderflow/shared/events"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	heartbeat = 5 * time.Second
	// timeout bounds every wait for the broker. It is shorter than the time for which PostgreSQL
	// lets the forwarder's transaction idle.
	timeout = 5 * time.Second
)

// Broker is one RabbitMQ node, or several nodes of one cluster.
type Broker struct {
	urls     []string
	bindings events.Bindings
	nextNode atomic.Uint32

	retired []string

	cannotConsume, cannotPublish atomic.Bool
	queueTrouble, publishTrouble atomic.Pointer[error]
}

// Topology is a service.Topology or, for a program that uses only the outbox, events.Bindings.
type Topology interface{ Bindings() events.Bindings }

// New returns a Broker. It does not connect yet.
func New(urls []string, topology Topology) (*Broker, error) {
	if len(urls) == 0 {
		return nil, errors.New("an AMQP URL is needed")
	}
	for _, url := range urls {
		if _, err := amqp.ParseURI(url); err != nil { // err may repeat the password
			return nil, errors.New("an AMQP URL must look like amqp://user:password@host:5672/")
		}
	}
	bindings := topology.Bindings()
	if len(bindings.Queues) > 0 { // with none, it can only be asked whether the broker answers
		if err := bindings.Check(); err != nil {
			return nil, err
		}
	}
	return &Broker{urls: urls, bindings: bindings}, nil
}

// Connected says whether the subscriber and the publisher, of those that were asked for, are working.
func (b *Broker) Connected() bool { return !b.cannotConsume.Load() && !b.cannotPublish.Load() }

// Retire implements runner.ManagedTransport. Call it before Subscriber.
func (b *Broker) Retire(eventTypes []string) { b.retired = eventTypes }

// Trouble implements runner.ManagedTransport: it is why the service's own queue cannot be used, or why a broker
// that answers takes no messages.
func (b *Broker) Trouble() error {
	for _, trouble := range []*error{b.queueTrouble.Load(), b.publishTrouble.Load()} {
		if trouble != nil {
			return *trouble
		}
	}
	return nil
}
