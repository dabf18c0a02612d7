// Package inventory keeps the stock, and reserves it for orders.
package inventory

import (
	"embed"

	"orderflow/examples/checkout/contract"
	"orderflow/services/fulfillment"
	"orderflow/shared/events"
	"orderflow/shared/service"
)

//go:embed migrations
var migrations embed.FS

// The steps.
var (
	Reserve = service.Rule("reserve", (*Stockroom).Reserve, contract.StockReserved{}, contract.StockRefused{})
	Release = service.Rule("release", (*Stockroom).release, contract.StockReleased{})
)

// Service declares inventory, with its steps as a style begins them.
func Service(handlers ...service.Handler) service.Service {
	return service.Service{
		Name: "inventory", Purpose: "reserves and releases stock", Migrations: migrations, Handlers: handlers,
		Routes: fulfillment.StockRoutes,
	}
}

// Stockroom is the rows that the rules see.
type Stockroom struct {
	Reservations service.Rows[events.OrderID, Reservation]
	Shelves      service.Rows[string, int64]
}

// Reservation has Contents while they are off the shelf, and otherwise a Reason.
type Reservation struct {
	Contents *events.Order
	Reason   events.Reason
}

// Reserve takes all of an order's items off the shelf, or none.
func (s *Stockroom) Reserve(c contract.ReserveStock) service.Outcome {
	if _, decided := s.Reservations.Get(c.OrderID); decided {
		return service.Ignored("the order already has %s", s.Describe(c.Subject()))
	}
	if sku, short := fulfillment.Lacks(&s.Shelves, c.Items); short {
		s.Reservations.Put(c.OrderID, Reservation{Reason: events.ReasonOutOfStock})
		return service.Did("found too few of %s", sku).
			Emit(contract.StockRefused{Cancellation: events.Cancel(c.OrderID, events.ReasonOutOfStock)})
	}
	fulfillment.Restock(&s.Shelves, c.Items, -1)
	s.Reservations.Put(c.OrderID, Reservation{Contents: &c.Order})
	return service.Did("reserved %s", events.Summary(c.Items)).Emit(contract.StockReserved(c))
}

// release leaves a marker if it comes first.
func (s *Stockroom) release(c contract.ReleaseStock) service.Outcome {
	was, decided := s.Reservations.Get(c.OrderID)
	if decided && was.Contents == nil {
		return service.Ignored("the order already has %s", s.Describe(c.Subject())).
			Emit(contract.StockReleased{Cancellation: events.Cancel(c.OrderID, was.Reason)})
	}
	s.Reservations.Put(c.OrderID, Reservation{Reason: c.Reason})
	if !decided {
		return service.Undid("had reserved nothing, and now never will").Emit(contract.StockReleased(c))
	}
	fulfillment.Restock(&s.Shelves, was.Contents.Items, +1)
	return service.Undid("put %s back", events.Summary(was.Contents.Items)).Emit(contract.StockReleased(c))
}
