package fulfillment

import (
	"orderflow/shared/events"
	"orderflow/shared/service"
)

// What each rule does, by the order's decision:
//
//	          ship                                  withhold
//	(no row)  shipped, or rejected: out_of_stock    rejected, for the given reason
//	shipped   nothing                               says so again
//	rejected  nothing                               says so again, with the first reason

// Warehouse is the tables that the rules work on.
type Warehouse struct {
	Decisions service.Rows[events.OrderID, Decision] `table:"decisions" subject:"order_id"`
	Shelves   service.Rows[string, Shelf]            `table:"stock" key:"sku"`
}

// Decision is made once for an order: a shipment, or the reason why there will be none.
type Decision struct {
	ShipmentID string        `db:"shipment_id,null"`
	Contents   *events.Order `db:"contents"`
	Reason     events.Reason `db:"reason,null"`
}

// Shelf is one product's stock. Supplied is all that was ever put on it, which the audit compares with what has left.
type Shelf struct {
	Available int64 `db:"available"`
	Supplied  int64 `db:"supplied,readonly"`
}

func shelvesNeeded(_ *Warehouse, e events.PaymentConfirmed) []string { return events.SKUs(e.Items) }

// ship takes all of an order's items from the stock, or none.
func (w *Warehouse) ship(e events.PaymentConfirmed) service.Outcome {
	if earlier, decided := w.Decisions.Get(e.OrderID); decided {
		return service.Ignored("the order was already %s", earlier)
	}
	if sku, short := Lacks(&w.Shelves, e.Items); short {
		rejected := Decision{Reason: events.ReasonOutOfStock}
		w.Decisions.Put(e.OrderID, rejected)
		return service.Did("found too few of %s, and rejected the order", sku).Emit(rejected.report(e.OrderID))
	}
	Restock(&w.Shelves, e.Items, -1)
	shipped := Decision{ShipmentID: ShipmentID(e.OrderID), Contents: &e.Order}
	w.Decisions.Put(e.OrderID, shipped)
	return service.Did("took %s from stock, and shipped the order", events.Summary(e.Items)).
		Emit(shipped.report(e.OrderID))
}

// withhold makes sure that an order never ships, unless it already has, and says which.
func (w *Warehouse) withhold(e events.CancelRequested) service.Outcome {
	switch earlier, decided := w.Decisions.Get(e.OrderID); {
	case earlier.ShipmentID != "":
		return service.Ignored("the cancel came too late: the order has shipped").Emit(earlier.report(e.OrderID))
	case decided:
		return service.Ignored("the order was already %s", earlier).Emit(earlier.report(e.OrderID))
	}
	rejected := Decision{Reason: e.Reason}
	w.Decisions.Put(e.OrderID, rejected)
	return service.Undid("rejected the order (%s), so it can never ship", e.Reason).Emit(rejected.report(e.OrderID))
}

// Lacks returns the first item of which the shelves hold too few.
func Lacks(shelves *service.Rows[string, Shelf], items []events.Item) (sku string, short bool) {
	for _, item := range items {
		if shelf, _ := shelves.Get(item.SKU); shelf.Available < item.Quantity {
			return item.SKU, true
		}
	}
	return "", false
}

// Restock puts the items on the shelves or, with a sign of -1, takes them off.
func Restock(shelves *service.Rows[string, Shelf], items []events.Item, sign int64) {
	for _, item := range items {
		shelf, _ := shelves.Get(item.SKU)
		shelf.Available += sign * item.Quantity
		shelves.Put(item.SKU, shelf)
	}
}

// ShipmentID follows from the order's id, so a rule needs no random number.
func ShipmentID(order events.OrderID) string { return events.DerivedID(string(order)) }

func (d Decision) report(id events.OrderID) events.Event {
	if d.ShipmentID != "" {
		return events.OrderShipped{Order: *d.Contents, ShipmentID: d.ShipmentID}
	}
	return events.FulfillmentRejected{Cancellation: events.Cancel(id, d.Reason)}
}

func (d Decision) String() string {
	if d.ShipmentID != "" {
		return "shipped"
	}
	return "rejected (" + string(d.Reason) + ")"
}
