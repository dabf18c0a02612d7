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
	Reserve = service.Rule("reserve", (*Stockroom).Reserve, contract.StockReserved{}, contract.StockRefused{}).
		Locks[fulfillment.Shelf](ShelvesToTakeFrom)
	Release = service.Rule("release", (*Stockroom).release, contract.StockReleased{}).
		Locks[fulfillment.Shelf](shelvesToRefill)
)

// Service declares inventory, with its steps as a style begins them.
func Service(handlers ...service.Handler) service.Service {
	return service.Service{
		Name: "inventory", Purpose: "reserves and releases stock", Migrations: migrations, Handlers: handlers,
		Routes: fulfillment.StockRoutes,
	}
}

// Stockroom is the tables that the rules work on.
type Stockroom struct {
	Reservations service.Rows[events.OrderID, Reservation] `table:"reservations" subject:"order_id"`
	Shelves      service.Rows[string, fulfillment.Shelf]   `table:"stock" key:"sku"`
}

// Reservation has Contents while they are off the shelf, and otherwise a Reason.
type Reservation struct {
	Contents *events.Order `db:"contents"`
	Reason   events.Reason `db:"reason"`
}

func (r Reservation) String() string {
	if r.Contents == nil {
		return "nothing reserved (" + string(r.Reason) + ")"
	}
	return events.Summary(r.Contents.Items) + " reserved"
}

// ShelvesToTakeFrom names the rows of Shelves that Reserve uses.
func ShelvesToTakeFrom(_ *Stockroom, c contract.ReserveStock) []string { return events.SKUs(c.Items) }

// shelvesToRefill finds them in the reservation, since the command does not list the items.
func shelvesToRefill(s *Stockroom, c contract.ReleaseStock) []string {
	if held, _ := s.Reservations.Get(c.OrderID); held.Contents != nil {
		return events.SKUs(held.Contents.Items)
	}
	return nil
}

// Reserve takes all of an order's items off the shelf, or none.
func (s *Stockroom) Reserve(c contract.ReserveStock) service.Outcome {
	if earlier, decided := s.Reservations.Get(c.OrderID); decided {
		return service.Ignored("the order already has %s", earlier)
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

// release may overtake Reserve. It then leaves a tombstone: a row that makes the late Reserve do nothing.
func (s *Stockroom) release(c contract.ReleaseStock) service.Outcome {
	was, decided := s.Reservations.Get(c.OrderID)
	if decided && was.Contents == nil {
		return service.Ignored("the order already has %s", was).
			Emit(contract.StockReleased{Cancellation: events.Cancel(c.OrderID, was.Reason)})
	}
	s.Reservations.Put(c.OrderID, Reservation{Reason: c.Reason})
	if !decided {
		return service.Undid("had reserved nothing, and now never will").Emit(contract.StockReleased(c))
	}
	fulfillment.Restock(&s.Shelves, was.Contents.Items, +1)
	return service.Undid("put %s back", events.Summary(was.Contents.Items)).Emit(contract.StockReleased(c))
}
