package checkout

import (
	"slices"
	"time"

	"orderflow/examples/checkout/contract"
	"orderflow/services/fulfillment"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/service"
)

// The orders service is the short saga's, with these steps in place of its own.
var (
	noteAuthorized = service.Rule("note-authorized", orders.Follow(authorized))
	complete       = service.Rule("complete", ship, events.OrderShipped{})
	closeOrder     = service.Rule("close", orders.Follow(closed), events.OrderCancelled{})
)

func takeOrders(deadline time.Duration, handlers ...service.Handler) service.Service {
	s := orders.Service(deadline)
	s.Handlers = append(slices.Clone(handlers), noteAuthorized)
	return s
}

func authorized(p orders.Progress, _ contract.PaymentAuthorized) orders.Progress {
	if p.Status == orders.Pending {
		p.Status = orders.Paid
	}
	return p
}

func ship(shop *orders.Shop, c contract.CompleteOrder) service.Outcome {
	outcome := orders.Follow(func(orders.Progress, contract.CompleteOrder) orders.Progress {
		done := orders.Steps{Payment: events.StepCompleted, Fulfillment: events.StepCompleted}
		return orders.Progress{Status: orders.Shipped, Steps: done}
	})(shop, c)
	if !outcome.Changed() {
		return outcome
	}
	return outcome.Emit(events.OrderShipped{Order: c.Order, ShipmentID: fulfillment.ShipmentID(c.OrderID)})
}

func closed(p orders.Progress, c contract.CloseOrder) orders.Progress {
	p.Steps = orders.Steps{Payment: events.StepCompensated, Fulfillment: events.StepCompensated}
	switch c.Reason {
	case events.ReasonOutOfStock:
		p.Steps = orders.Steps{Payment: events.StepPending, Fulfillment: events.StepFailed}
	case events.ReasonPaymentDeclined, events.ReasonFraudSuspected:
		p.Steps.Payment = events.StepFailed
	case events.ReasonWarehouseTimeout:
		p.Steps.Fulfillment = events.StepFailed
	}
	return p.Because(c.Reason, orders.Cancelled)
}
