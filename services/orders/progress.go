package orders

import (
	"cmp"
	"encoding/json/v2"
	"fmt"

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
// come in any sequence, so each states all that it implies. None is applied to a final status.
type Progress struct {
	Status Status `json:"status" db:"status"`
	Reason Reason `json:"reason" db:"reason,null"`
	Steps  Steps  `json:"steps"`
}

// Steps is the state of each step.
type Steps struct {
	Payment     events.StepState `json:"payment"     db:"payment_step"`
	Fulfillment events.StepState `json:"fulfillment" db:"fulfillment_step"`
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
	return p.Because(events.ReasonPaymentDeclined, Cancelled)
}

// shipped also ends an order whose cancel request came too late.
func (Progress) shipped(events.OrderShipped) Progress {
	return Progress{Status: Shipped, Steps: Steps{events.StepCompleted, events.StepCompleted}}
}

func (p Progress) rejected(e events.FulfillmentRejected) Progress {
	p.Steps = Steps{events.StepCompensating, e.FulfillmentState()}
	return p.Because(e.Reason, Cancelling)
}

func (p Progress) refunded(e events.PaymentRefunded) Progress { return p.reversed(e.Cancellation) }

func (p Progress) voided(e events.PaymentVoided) Progress { return p.reversed(e.Cancellation) }

func (p Progress) reversed(c events.Cancellation) Progress {
	p.Steps = Steps{events.StepCompensated, c.FulfillmentState()}
	return p.Because(c.Reason, Cancelled)
}

// Because moves to a status on the way to cancelled. The first reason stands.
func (p Progress) Because(reason events.Reason, status Status) Progress {
	p.Status, p.Reason = status, cmp.Or(p.Reason, Reason(reason))
	return p
}

// String is the status, with its reason.
func (p Progress) String() string {
	if p.Reason == "" {
		return string(p.Status)
	}
	return fmt.Sprintf("%s (%s)", p.Status, p.Reason)
}

// changesSince says what has changed: the status, or else a step.
func (p Progress) changesSince(was Progress) string {
	switch {
	case p.Status != was.Status:
		return fmt.Sprintf("order: %s → %s", was.Status, p)
	case p.Steps.Payment != was.Steps.Payment:
		return fmt.Sprintf("the order's payment step: %s → %s", was.Steps.Payment, p.Steps.Payment)
	case p.Steps.Fulfillment != was.Steps.Fulfillment:
		return fmt.Sprintf("the order's fulfillment step: %s → %s", was.Steps.Fulfillment, p.Steps.Fulfillment)
	}
	return ""
}
