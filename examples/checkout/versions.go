package checkout

import (
	"slices"

	"orderflow/examples/checkout/contract"
	"orderflow/examples/checkout/fraud"
	"orderflow/examples/checkout/inventory"
	"orderflow/services/fulfillment"
	"orderflow/shared/events"
	"orderflow/shared/service"
)

// Version is a release of the saga. The others are what `orderflow lab deploy` rolls out.
type Version string

// The versions.
const (
	// V2 has the fraud check. It is what the rest of this package reads as.
	V2 Version = ""
	// V1 has none: the card is authorized as soon as the stock is reserved.
	V1 Version = "1"
	// V2Expanded is a choreography that can be rolled out safely over V1. Inventory announces a reservation
	// under a new type, to which only fraud subscribes. Payments still subscribes to the old one until that has
	// drained.
	V2Expanded Version = "2-expanded"
)

// stockHeld is V2Expanded's name for stock.reserved.
type stockHeld struct{ events.OrderCreated }

func (stockHeld) Type() string { return "stock.held" }

// without leaves out the services that a version does not have.
func (v Version) without(services ...service.Service) []service.Service {
	return slices.DeleteFunc(services, func(s service.Service) bool { return v == V1 && s.Name == "fraud" })
}

// rewire turns V2's choreography into another version's.
func (v Version) rewire(authorize service.Handler, services []service.Service) []service.Service {
	unchecked := authorize.BegunBy(func(e contract.StockReserved) contract.AuthorizePayment {
		return contract.AuthorizePayment(e)
	})
	for i := range services {
		switch s := &services[i]; {
		case v == V1 && s.Name == "inventory":
			s.Handlers = slices.Delete(s.Handlers, 1, 2)
		case v == V1 && s.Name == "payments":
			s.Handlers[0] = unchecked
		case v == V2Expanded && s.Name == "payments":
			s.Handlers = append(s.Handlers, unchecked)
		case v == V2Expanded && s.Name == "fraud":
			s.Handlers[0] = fraud.Check.BegunBy(
				func(e stockHeld) contract.CheckFraud { return contract.CheckFraud(e) })
		case v == V2Expanded && s.Name == "inventory":
			s.Handlers[0] = service.Rule("reserve", hold, stockHeld{}, contract.StockRefused{}).
				Locks[fulfillment.Shelf](inventory.ShelvesToTakeFrom).
				BegunBy(func(e events.OrderCreated) contract.ReserveStock {
					return contract.ReserveStock{OrderCreated: e}
				})
		}
	}
	return v.without(services...)
}

func hold(s *inventory.Stockroom, c contract.ReserveStock) service.Outcome {
	outcome := s.Reserve(c)
	for i, event := range outcome.Emitted {
		if reserved, ok := event.(contract.StockReserved); ok {
			outcome.Emitted[i] = stockHeld(reserved)
		}
	}
	return outcome
}
