package notifications

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/shared/events"
)

func TestEachKindIsWrittenOnce(t *testing.T) {
	order := events.Order{
		OrderID: "0199c82c-c000-7000-8000-000000000001", Items: []events.Item{{SKU: "book", Quantity: 1}},
		CustomerEmail: "ada@example.com", ShippingAddress: "1 Main St",
	}
	var mailbox Mailbox
	for _, form := range []string{"wrote the e-mail “%s”", "ignored: the e-mail “%s” was already written"} {
		for subject, event := range map[string]events.Event{
			"We received your payment": events.PaymentConfirmed{Order: order},
			"Your order has shipped":   events.OrderShipped{Order: order, ShipmentID: string(order.OrderID)},
			"Your order was cancelled": events.OrderCancelled{
				Cancellation: events.Cancel(order.OrderID, events.ReasonDeadline), CustomerEmail: order.CustomerEmail,
			},
		} {
			handler, _ := Service(nil).HandlerFor(event.Type())
			outcome, err := handler.Try(t.Context(), &mailbox, event)
			require.NoError(t, err)
			require.Equal(t, fmt.Sprintf(form, subject), outcome.String())
		}
	}
	for _, reason := range events.Reasons {
		require.NotEmpty(t, explanations[reason], reason)
	}
}
