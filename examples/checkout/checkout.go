// Package checkout is the long saga: reserve stock, check for fraud, authorize the card, have the warehouse
// pack, capture, notify. A failure before packing undoes the earlier steps in reverse.
//
// Each step is written once, as a rule that takes a command. choreography.go says which event begins each
// in place of that command. orchestrator/ and workflow/ send the commands themselves.
package checkout

import (
	"time"

	"orderflow/examples/checkout/fraud"
	"orderflow/examples/checkout/inventory"
	"orderflow/examples/checkout/payments"
	"orderflow/examples/checkout/warehouse"
	"orderflow/services/notifications"
	"orderflow/shared/service"
)

// Config is what the services depend on.
type Config struct {
	Processor payments.Processor
	Mailer    notifications.Mailer
	Warehouse warehouse.Config
	// Slack is how long an order may take beside its wait for the warehouse.
	Slack   time.Duration
	Version Version
}

func (c Config) deadline() time.Duration { return c.Warehouse.Timeout + c.Slack }

// Commanded returns the services under a coordinator. hasTimers says that it times the warehouse out itself.
func Commanded(c Config, coordinator service.Service, hasTimers bool) []service.Service {
	authorize, capture, void := payments.Steps(c.Processor)
	pack, stop := warehouse.Steps(c.Warehouse)
	return c.Version.without(
		takeOrders(c.deadline(), complete, closeOrder),
		coordinator,
		inventory.Service(inventory.Reserve, inventory.Release),
		fraud.Service(fraud.Check),
		payments.Service(authorize, capture, void),
		warehouse.Service(c.Warehouse, !hasTimers, pack, stop),
		notifications.Service(c.Mailer),
	)
}
