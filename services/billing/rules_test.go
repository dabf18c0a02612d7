package billing

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/shared/events"
)

func TestEveryStateByEveryEvent(t *testing.T) {
	const id = "0199c82c-c000-7000-8000-000000000001"
	created := events.OrderCreated{
		OrderID: id, Items: []events.Item{{SKU: "book", Quantity: 1}}, TotalCents: 900,
		CustomerEmail: "ada@example.com", ShippingAddress: "1 Main St", PaymentToken: "tok_ok",
	}
	rejected := events.FulfillmentRejected{Cancellation: events.Cancel(id, events.ReasonDeadline)}
	const none, notAsked = Status(""), Status("")
	for _, cell := range []struct {
		stored        Status
		event         events.Event
		answer, after Status
		want          string
	}{
		{none, created, Confirmed, Confirmed, "payment: none → confirmed, $9.00 => payment.confirmed"},
		{none, created, Declined, Declined, "payment: none → declined => payment.declined"},
		{none, created, Voided, none, "ignored: the gateway has already voided the payment"},
		{none, created, Refunded, none, "ignored: the gateway has already refunded the payment"},
		{Confirmed, created, notAsked, Confirmed, "ignored: the payment is already confirmed"},
		{Declined, created, notAsked, Declined, "ignored: the payment is already declined"},
		{Refunded, created, notAsked, Refunded, "ignored: the payment is already refunded"},
		{Voided, created, notAsked, Voided, "ignored: the payment is already voided"},
		{none, rejected, Voided, Voided, "payment: none → voided, so no charge can follow => payment.voided"},
		{none, rejected, Refunded, Refunded, "payment: none → refunded, $9.00 => payment.refunded"},
		{Confirmed, rejected, Refunded, Refunded, "payment: confirmed → refunded, $9.00 => payment.refunded"},
		{Declined, rejected, notAsked, Declined, "ignored: the payment is already declined => payment.declined"},
		{Refunded, rejected, notAsked, Refunded, "ignored: the payment is already refunded => payment.refunded"},
		{Voided, rejected, notAsked, Voided, "ignored: the payment is already voided => payment.voided"},
	} {
		var books Books
		if cell.stored != none {
			books.Payments.Put(id, Payment{Status: cell.stored, AmountCents: 900, Reason: rejected.Reason})
		}
		gateway := &answering{answer: Answer{cell.answer, 900}}
		handler, _ := Service(gateway).HandlerFor(cell.event.Type())
		outcome, err := handler.Try(t.Context(), &books, cell.event)
		require.NoError(t, err)
		require.Equal(t, cell.answer != notAsked, gateway.asked, cell.want)
		require.Equal(t, cell.want, outcome.String())
		payment, _ := books.Payments.Get(id)
		require.Equal(t, cell.after, payment.Status, cell.want)
	}
}

// answering is a Gateway with one answer.
type answering struct {
	answer Answer
	asked  bool
}

func (g *answering) Charge(ctx context.Context, key string, c Charge) (Answer, error) {
	return g.Reverse(ctx, key, c.OrderID)
}

func (g *answering) Reverse(context.Context, string, events.OrderID) (Answer, error) {
	g.asked = true
	return g.answer, nil
}
