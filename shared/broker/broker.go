// Package broker carries messages through RabbitMQ. It builds on watermill-amqp's connection,
// topology builder and marshaler interface, and brings its own publisher and subscriber, because
// the library's wait for one confirm, and one acknowledgement, at a time.
package broker

import (
	"errors"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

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

	retired []string

	cannotConsume, cannotPublish atomic.Bool
	queueTrouble, publishTrouble atomic.Pointer[error]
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

// Retire implements runner.Tended. Call it before Subscriber.
func (b *Broker) Retire(eventTypes []string) { b.retired = eventTypes }

// Trouble implements runner.Tended: it is why the service's own queue cannot be used, or why a broker
// that answers takes no messages.
func (b *Broker) Trouble() error {
	for _, trouble := range []*error{b.queueTrouble.Load(), b.publishTrouble.Load()} {
		if trouble != nil {
			return *trouble
		}
	}
	return nil
}
