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
		ship.BegunBy(
			func(c events.CreateShipment) events.PaymentConfirmed { return events.PaymentConfirmed(c) }),
		withhold.BegunBy(func(c events.CancelShipment) events.CancelRequested {
			return events.CancelRequested(c)
		}),
	}
	return s
}
