package runner

import (
	"cmp"
	"context"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"orderflow/shared/httpapi"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

// Role is the part of a service that one process runs.
type Role string

// The roles.
const (
	RoleAll       Role = "all"
	RoleService   Role = "service"
	RoleForwarder Role = "forwarder"
)

// Transport carries messages between services.
type Transport interface {
	// Publisher succeeds only once a message is safe for every subscriber of its topic.
	Publisher() message.Publisher
	// Subscriber takes a queue's name as its topic.
	Subscriber() message.Subscriber
	// Connected says whether messages can flow.
	Connected() bool
	// Depths returns how many messages wait for each service.
	Depths(context.Context) (map[string]int64, error)
}

// ManagedTransport is a Transport whose queues outlive a deploy, and can be in trouble while it is connected.
type ManagedTransport interface {
	// Retire names the types that the service once handled, and that must no longer reach its queue.
	Retire(eventTypes []string)
	// Trouble says what an operator must fix, or is nil.
	Trouble() error
}

// KeepsTables is a Transport with tables in the service's database.
type KeepsTables interface{ Schema() postgres.Schema }

// Config is how a service is deployed.
type Config struct {
	HTTP        httpapi.Config
	DatabaseURL string
	Topology    service.Topology
	Transport   Transport

	// Role is RoleAll by default.
	Role Role
	// Relay returns the subscriber that reads the outbox for the forwarder. The default is the outbox's Poll.
	Relay func(context.Context, *outbox.Outbox) (message.Subscriber, error)
	// RetryBase is the first retry's delay. The default is a second.
	RetryBase time.Duration
	// Retention is how long published and handled rows are kept. The default is a week.
	Retention time.Duration
	// BatchSize is the most rules that share a transaction. The default is postgres.MaxBatch.
	BatchSize int
	// WrapSubscriber, if set, returns a subscriber that brings further messages as well as the queue's.
	WrapSubscriber func(queue message.Subscriber) message.Subscriber
}

func (c Config) withDefaults() Config {
	c.Role = cmp.Or(c.Role, RoleAll)
	c.RetryBase = cmp.Or(c.RetryBase, time.Second)
	c.Retention = cmp.Or(c.Retention, 7*24*time.Hour)
	c.BatchSize = cmp.Or(c.BatchSize, postgres.MaxBatch)
	if c.Relay == nil {
		c.Relay = func(_ context.Context, box *outbox.Outbox) (message.Subscriber, error) { return box.Poll(), nil }
	}
	return c
}
