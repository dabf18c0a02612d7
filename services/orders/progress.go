package orders

import (
	"cmp"
	"encoding/json"

	"orderflow/shared/events"
)

// Status is where an order stands.
type Status string

// The statuses. Shipped and Cancelled are final.
const (
	Pending    Status = "pending"
	Paid       Status = "paid"
	Cancelling Status = "cancelling"
	Shipped    Status = "shipped"
	Cancelled  Status = "cancelled"
)

// Statuses lists every Status.
var Statuses = []Status{Pending, Paid, Cancelling, Shipped, Cancelled}

// Final says whether the status will never change again.
func (s Status) Final() bool { return s == Shipped || s == Cancelled }

// Progress is what orders knows of the saga. Its methods are the state-by-event table: events
// come in any order, so each states all that it implies. None is applied to a final status.
type Progress struct {
	Status Status `json:"status"`
	Reason Reason `json:"reason"`
	Steps  Steps  `json:"steps"`
}

// Steps is the state of each step.
type Steps struct {
	Payment     events.StepState `json:"payment"`
	Fulfillment events.StepState `json:"fulfillment"`
}

// Reason is the first reason for cancelling that orders saw. In JSON, none is null.
type Reason events.Reason

// MarshalJSON implements json.Marshaler.
func (r Reason) MarshalJSON() ([]byte, error) {
	if r == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(r))
}

func (p Progress) paid(events.PaymentConfirmed) Progress {
	if p.Status == Pending {
		p.Status = Paid
	}
	if p.Steps.Payment == events.StepPending {
		p.Steps.Payment = events.StepCompleted
	}
	return p
}

func (p Progress) declined(events.PaymentDeclined) Progress {
	p.Steps.Payment = events.StepFailed
	return p.because(events.ReasonPaymentDeclined, Cancelled)
}

// shipped also ends an order whose cancel request came too late.
func (Progress) shipped(events.OrderShipped) Progress {
	return Progress{Status: Shipped, Steps: Steps{events.StepCompleted, events.StepCompleted}}
}

func (p Progress) rejected(e events.FulfillmentRejected) Progress {
	p.Steps = Steps{events.StepCompensating, e.FulfillmentState()}
	return p.because(e.Reason, Cancelling)
}

func (p Progress) refunded(e events.PaymentRefunded) Progress { return p.reversed(e.Cancellation) }

func (p Progress) voided(e events.PaymentVoided) Progress { return p.reversed(e.Cancellation) }

func (p Progress) reversed(c events.Cancellation) Progress {
	p.Steps = Steps{events.StepCompensated, c.FulfillmentState()}
	return p.because(c.Reason, Cancelled)
}

func (p Progress) because(reason events.Reason, status Status) Progress {
	p.Status, p.Reason = status, cmp.Or(p.Reason, Reason(reason))
	return p
}
