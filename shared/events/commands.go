package events

// Commands are sent only by a coordinator. A service answers with the same events that it
// emits under choreography.

// ChargePayment tells billing to charge for the order.
type ChargePayment struct{ OrderCreated }

// CreateShipment tells fulfillment to ship the order.
type CreateShipment struct{ Order }

// CancelShipment tells fulfillment to bar the shipment, unless it has left.
type CancelShipment struct{ Cancellation }

// ReversePayment tells billing to refund the charge, or to bar one not yet made.
type ReversePayment struct{ Cancellation }

func (ChargePayment) Type() string  { return "payment.charge" }
func (CreateShipment) Type() string { return "shipment.create" }
func (CancelShipment) Type() string { return "shipment.cancel" }
func (ReversePayment) Type() string { return "payment.reverse" }
