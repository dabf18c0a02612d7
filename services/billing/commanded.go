package billing

import (
	"orderflow/shared/events"
	"orderflow/shared/service"
)

// Commanded declares billing under a coordinator: the same handlers, begun by commands.
func Commanded(gateway Gateway) service.Service {
	s := Service(gateway)
	charge, reverse := s.Handlers[0], s.Handlers[1]
	s.Handlers = []service.Handler{
		charge.BegunBy(func(c events.ChargePayment) events.OrderCreated { return c.OrderCreated }),
		reverse.BegunBy(func(c events.ReversePayment) events.FulfillmentRejected {
			return events.FulfillmentRejected(c)
		}),
	}
	return s
}
