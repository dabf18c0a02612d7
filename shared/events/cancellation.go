package events

import (
	"slices"
)

// Reason says why an order will not ship.
type Reason string

// The reasons.
const (
	ReasonPaymentDeclined Reason = "payment_declined"
	ReasonOutOfStock      Reason = "out_of_stock"
	ReasonCustomerRequest Reason = "customer_request"
	ReasonDeadline        Reason = "deadline"
	// These two come only from the long saga, in examples/checkout.
	ReasonFraudSuspected   Reason = "fraud_suspected"
	ReasonWarehouseTimeout Reason = "warehouse_timeout"
)

// Reasons lists every Reason.
var Reasons = []Reason{
	ReasonPaymentDeclined, ReasonOutOfStock, ReasonCustomerRequest, ReasonDeadline,
	ReasonFraudSuspected, ReasonWarehouseTimeout,
}

// Cancellation is the data of every event on the way to a cancelled order. Each repeats the
// reason, because it may overtake the one before it.
type Cancellation struct {
	About
	Reason Reason `json:"reason"`
}

// Cancel returns the Cancellation of an order.
func Cancel(id OrderID, reason Reason) Cancellation { return Cancellation{About{id}, reason} }

// Why returns the reason.
func (c Cancellation) Why() Reason { return c.Reason }

// Validate implements Event.
func (c Cancellation) Validate() error {
	if !slices.Contains(Reasons, c.Reason) {
		return Invalid("reason", "must be one of %v", Reasons)
	}
	return c.About.Validate()
}

// StepState is how far one step of the saga has come.
type StepState string

// The states of a step.
const (
	StepPending      StepState = "pending"
	StepCompleted    StepState = "completed"
	StepCompensating StepState = "compensating"
	StepCompensated  StepState = "compensated"
	StepFailed       StepState = "failed"
)

// FulfillmentState is where the cancellation leaves the fulfillment step: an empty shelf is its
// own failure, and anything else withdrew it.
func (c Cancellation) FulfillmentState() StepState {
	if c.Reason == ReasonOutOfStock {
		return StepFailed
	}
	return StepCompensated
}
