// Package styles says which services make up each way of sequencing the saga.
package styles

import (
	"fmt"
	"slices"
	"strings"
	"time"

	temporal "go.temporal.io/sdk/client"

	"orderflow/services/billing"
	"orderflow/services/fulfillment"
	"orderflow/services/notifications"
	"orderflow/services/orchestrator"
	"orderflow/services/orchestrator/workflow"
	"orderflow/services/orders"
	"orderflow/shared/service"
)

// Style is a way of sequencing the saga.
type Style string

// The styles.
const (
	Choreography  Style = "choreography"
	Orchestration Style = "orchestration"
	Temporal      Style = "temporal"
)

// All lists every Style.
var All = []Style{Choreography, Orchestration, Temporal}

// DefaultNamespace begins the names of exchanges, queues and databases.
const DefaultNamespace = "orderflow"

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Style) UnmarshalText(text []byte) error {
	*s = Style(strings.ToLower(strings.TrimSpace(string(text))))
	if !slices.Contains(All, *s) {
		return fmt.Errorf("%q is not a style; choose from %v", text, All)
	}
	return nil
}

// Dependencies is what the services call. Tools that only read declarations leave it empty.
type Dependencies struct {
	Gateway       billing.Gateway
	Mailer        notifications.Mailer
	Temporal      temporal.Client
	OrderDeadline time.Duration
}

// Topology returns the style's services, in the order in which an order meets them.
func (s Style) Topology(namespace string, deps Dependencies) service.Topology {
	t := service.Topology{Exchange: namespace}
	take, notify := orders.Service(deps.OrderDeadline), notifications.Service(deps.Mailer)
	if s == Choreography {
		t.Services = []service.Service{take, billing.Service(deps.Gateway), fulfillment.Service(), notify}
		return t
	}
	t.Exchange += "." + string(s)
	coordinator := orchestrator.Service()
	if s == Temporal {
		coordinator = workflow.Service(deps.Temporal, t)
	}
	t.Services = []service.Service{take, coordinator, billing.Commanded(deps.Gateway), fulfillment.Commanded(), notify}
	return t
}

// Parts names the style's processes: its services, then the gateway.
func (s Style) Parts() (names []string) {
	for _, svc := range s.Declarations().Services {
		names = append(names, svc.Name)
	}
	return append(names, "gateway")
}

// Declarations is the style's Topology for reading only.
func (s Style) Declarations() service.Topology { return s.Topology(DefaultNamespace, Dependencies{}) }
