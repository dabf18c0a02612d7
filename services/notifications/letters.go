package notifications

import (
	"fmt"
	"strings"

	"orderflow/shared/events"
)

func receipt(e events.PaymentConfirmed) Email {
	return Email{
		To:      e.CustomerEmail,
		Subject: "We received your payment",
		Body: fmt.Sprintf("Thank you. We charged %s for order %s:\n\n%s",
			events.Money(e.TotalCents), e.OrderID, itemList(e.Items)),
	}
}

func dispatchNote(e events.OrderShipped) Email {
	return Email{
		To:      e.CustomerEmail,
		Subject: "Your order has shipped",
		Body: fmt.Sprintf("Order %s is on its way:\n\n%s\nIt goes to:\n%s\n",
			e.OrderID, itemList(e.Items), e.ShippingAddress),
	}
}

var explanations = map[events.Reason]string{
	events.ReasonPaymentDeclined:  "your card was declined",
	events.ReasonOutOfStock:       "an item is sold out",
	events.ReasonCustomerRequest:  "you asked us to",
	events.ReasonFraudSuspected:   "we could not verify it",
	events.ReasonWarehouseTimeout: "our warehouse could not pack it in time",
	events.ReasonDeadline:         "we could not complete it in time",
}

func cancellationNote(e events.OrderCancelled) Email {
	return Email{
		To:      e.CustomerEmail,
		Subject: "Your order was cancelled",
		Body: fmt.Sprintf("We cancelled order %s because %s.\nAnything that we charged has been refunded.\n",
			e.OrderID, explanations[e.Reason]),
	}
}

func itemList(items []events.Item) string {
	var list strings.Builder
	for _, item := range items {
		fmt.Fprintf(&list, "  %d x %s\n", item.Quantity, item.SKU)
	}
	return list.String()
}
