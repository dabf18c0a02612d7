package orchestrator

import (
	. "orderflow/shared/events" //nolint:staticcheck // the saga is written in this vocabulary and nothing else
)

// Saga is the state of one order's saga.
type Saga struct {
	// Begun is set by the first event, so that a late or repeated order.created charges nothing.
	Begun       bool      `db:"begun"`
	Payment     StepState `db:"payment_step"`
	Fulfillment StepState `db:"fulfillment_step"`
}

// Next is the whole saga: given what just happened, it returns the new state and the command to
// send, if any. Replies may be late, repeated or out of sequence.
func (s Saga) Next(event Event) (Saga, Event) {
	fresh := !s.Begun
	s.Begun = true
	var command Event

	switch e := event.(type) {
	// Forwards: charge, then ship.
	case OrderCreated:
		if fresh {
			command = ChargePayment{OrderCreated: e}
		}
	case PaymentConfirmed:
		if s.Payment == StepPending {
			s.Payment = StepCompleted
			if s.Fulfillment == StepPending {
				command = CreateShipment(e)
			}
		}
	case OrderShipped:
		s.Payment, s.Fulfillment = StepCompleted, StepCompleted
	case PaymentDeclined:
		s.Payment = StepFailed

	// Backwards: stop the shipment, then reverse the payment. Both commands are sent every time,
	// because a repeated request means that an answer was lost.
	case CancelRequested:
		if s.Fulfillment == StepPending {
			s.Fulfillment = StepCompensating
		}
		command = CancelShipment(e)
	case FulfillmentRejected:
		s.Fulfillment = e.FulfillmentState()
		if s.Payment == StepPending || s.Payment == StepCompleted {
			s.Payment = StepCompensating
		}
		command = ReversePayment(e)
	case PaymentRefunded, PaymentVoided:
		s.Payment = StepCompensated
	}
	return s, command
}
