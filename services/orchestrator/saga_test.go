package orchestrator

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/shared/events"
)

func TestSagaSendsItsCommandsInOrderAndCompensatesInReverse(t *testing.T) {
	type (
		created   = events.OrderCreated
		confirmed = events.PaymentConfirmed
		cancel    = events.CancelRequested
		rejected  = events.FulfillmentRejected
	)
	soldOut := rejected{Cancellation: events.Cancel("", events.ReasonOutOfStock)}
	for want, heard := range map[string][]events.Event{
		"[payment.charge shipment.create] completed completed":                                     {created{}, confirmed{}, confirmed{}, created{}, events.OrderShipped{}},
		"[payment.charge] failed pending":                                                          {created{}, events.PaymentDeclined{}},
		"[payment.charge shipment.create payment.reverse] compensating failed":                     {created{}, confirmed{}, soldOut},
		"[payment.charge shipment.create shipment.cancel payment.reverse] compensated compensated": {created{}, confirmed{}, cancel{}, rejected{}, events.PaymentRefunded{}},
		"[payment.charge shipment.cancel] completed compensating":                                  {created{}, cancel{}, confirmed{}},
		"[shipment.cancel payment.reverse] compensated compensated":                                {cancel{}, created{}, rejected{}, events.PaymentVoided{}, confirmed{}},
		"[payment.charge shipment.create shipment.cancel shipment.cancel] completed completed":     {created{}, confirmed{}, cancel{}, events.OrderShipped{}, cancel{}},
	} {
		saga := Saga{Payment: events.StepPending, Fulfillment: events.StepPending}
		var sent []string
		for _, event := range heard {
			var command events.Event
			saga, command = saga.Next(event)
			if command != nil {
				sent = append(sent, command.Type())
			}
		}
		require.Equal(t, want, fmt.Sprint(sent, " ", saga.Payment, " ", saga.Fulfillment))
	}
}
