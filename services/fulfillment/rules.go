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

// Warehouse is the rows that the rules see. store.go locks and saves them.
type Warehouse struct {
	Decisions service.Rows[events.OrderID, Decision]
	Shelves   service.Rows[string, int64]
}

// Decision is made once for an order: a shipment, or the reason why there will be none.
type Decision struct {
	ShipmentID string
	Contents   *events.Order
	Reason     events.Reason
}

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
func Lacks(shelves *service.Rows[string, int64], items []events.Item) (sku string, short bool) {
	for _, item := range items {
		if available, _ := shelves.Get(item.SKU); available < item.Quantity {
			return item.SKU, true
		}
	}
	return "", false
}

// Restock puts the items on the shelves or, with a sign of -1, takes them off.
func Restock(shelves *service.Rows[string, int64], items []events.Item, sign int64) {
	for _, item := range items {
		available, _ := shelves.Get(item.SKU)
		shelves.Put(item.SKU, available+sign*item.Quantity)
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
