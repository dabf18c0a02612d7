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
	for _, row := range []struct {
		heard []events.Event
		want  string // the commands sent, then the states of payment and fulfillment
	}{
		{[]events.Event{created{}, confirmed{}, confirmed{}, created{}, events.OrderShipped{}},
			"[payment.charge shipment.create] completed completed"},
		{[]events.Event{created{}, events.PaymentDeclined{}},
			"[payment.charge] failed pending"},
		{[]events.Event{created{}, confirmed{}, soldOut},
			"[payment.charge shipment.create payment.reverse] compensating failed"},
		{[]events.Event{created{}, confirmed{}, cancel{}, rejected{}, events.PaymentRefunded{}},
			"[payment.charge shipment.create shipment.cancel payment.reverse] compensated compensated"},
		{[]events.Event{created{}, cancel{}, confirmed{}},
			"[payment.charge shipment.cancel] completed compensating"},
		{[]events.Event{cancel{}, created{}, rejected{}, events.PaymentVoided{}, confirmed{}},
			"[shipment.cancel payment.reverse] compensated compensated"},
		{[]events.Event{created{}, confirmed{}, cancel{}, events.OrderShipped{}, cancel{}},
			"[payment.charge shipment.create shipment.cancel shipment.cancel] completed completed"},
	} {
		saga := Saga{Payment: events.StepPending, Fulfillment: events.StepPending}
		var sent []string
		for _, event := range row.heard {
			var command events.Event
			saga, command = saga.Next(event)
			if command != nil {
				sent = append(sent, command.Type())
			}
		}
		require.Equal(t, row.want, fmt.Sprint(sent, " ", saga.Payment, " ", saga.Fulfillment))
	}
}
