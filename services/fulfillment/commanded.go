package fulfillment

import (
	"orderflow/shared/events"
	"orderflow/shared/service"
)

// Commanded declares fulfillment under a coordinator: the same handlers, begun by commands.
func Commanded() service.Service {
	s := Service()
	ship, withhold := s.Handlers[0], s.Handlers[1]
	s.Handlers = []service.Handler{
		service.BegunBy(ship,
			func(c events.CreateShipment) events.PaymentConfirmed { return events.PaymentConfirmed(c) }),
		service.BegunBy(withhold, func(c events.CancelShipment) events.CancelRequested {
			return events.CancelRequested(c)
		}),
	}
	return s
}
