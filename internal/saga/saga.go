// Package saga holds all that the tools know of a particular saga, as one value: its services, its
// stories, how to read its state, and what must hold. The tools themselves know no service by name.
package saga

import (
	"fmt"
	"slices"
	"strings"
	"time"

	temporal "go.temporal.io/sdk/client"

	"orderflow/examples/checkout"
	"orderflow/examples/checkout/payments"
	"orderflow/examples/checkout/warehouse"
	"orderflow/services/billing"
	"orderflow/services/notifications"
	"orderflow/shared/service"
)

// The parts that every saga has.
const (
	// Front takes the orders, and keeps their status.
	Front = "orders"
	// Mailer writes the e-mails.
	Mailer = "notifications"
	// Gateway is the sandbox card processor. It is no service: it has no queue and no outbox.
	Gateway = "gateway"
	// Coordinator sends the commands, in the styles that have one.
	Coordinator = "orchestrator"
)

// DefaultNamespace begins the names of exchanges, queues and databases.
const DefaultNamespace = "orderflow"

// Saga is one business process, in every style.
type Saga struct {
	Name string
	// services lists a style's services, in the order in which an order meets them. queues has only its Exchange.
	services func(style Style, queues service.Topology, deps Dependencies) []service.Service
	// Stories are the orders that the demo and the console place.
	Stories []Story
	// Undone is the story in which a step fails after another has committed.
	Undone Story
	// Customers are those of a run under faults.
	Customers []Customer
	// Stockroom is the service that keeps the stock.
	Stockroom string
	// Stages are what an order that ships passes through.
	Stages []Stage

	// Nudge is set if an order can wait for an answer from outside.
	Nudge *Nudge

	Model Model

	// sources say how to read Facts. The Front's comes first.
	sources []source
	// judge adds to the invariants that every saga has.
	judge func(Facts, Finder)
}

// Nudge is the request that gives an order the answer that it awaits. Path has %s for the order's id.
type Nudge struct{ Label, Part, Path string }

// All lists the sagas. The first is the default.
var All = []*Saga{Short, Long}

// Name is a saga's name, as a flag.
type Name string

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Name) UnmarshalText(text []byte) error {
	*n = Name(strings.ToLower(strings.TrimSpace(string(text))))
	if n.Saga() == nil {
		return fmt.Errorf("%q is not a saga; choose short or long", text)
	}
	return nil
}

// Saga returns the named saga, the default for an empty name, and nil for an unknown one.
func (n Name) Saga() *Saga {
	if i := slices.IndexFunc(All, func(s *Saga) bool { return n == "" || s.Name == string(n) }); i >= 0 {
		return All[i]
	}
	return nil
}

// Dependencies is what the services call. Tools that only read declarations leave it empty.
type Dependencies struct {
	Gateway       Processor
	Mailer        notifications.Mailer
	Temporal      temporal.Client
	OrderDeadline time.Duration
	// These two are the long saga's.
	Warehouse warehouse.Config
	Version   checkout.Version
}

// Processor is a payment gateway that serves either saga.
type Processor interface {
	billing.Gateway
	payments.Processor
}

// Topology returns a style's services.
func (s *Saga) Topology(style Style, namespace string, deps Dependencies) service.Topology {
	t := service.Topology{Exchange: namespace}
	if s.Name != "short" {
		t.Exchange += "." + s.Name
	}
	if style != Choreography {
		t.Exchange += "." + string(style)
	}
	t.Services = s.services(style, t, deps)
	return t
}

// Declarations is a style's Topology for reading only.
func (s *Saga) Declarations(style Style) service.Topology {
	return s.Topology(style, DefaultNamespace, Dependencies{})
}

// Parts names a style's processes: its services, then the gateway.
func (s *Saga) Parts(style Style) (names []string) {
	for _, svc := range s.Declarations(style).Services {
		names = append(names, svc.Name)
	}
	return append(names, Gateway)
}

// Database names a part's database in a local stack.
func (s *Saga) Database(style Style, namespace, part string) string {
	return strings.ReplaceAll(s.Topology(style, namespace, Dependencies{}).Queue(part), ".", "_")
}
