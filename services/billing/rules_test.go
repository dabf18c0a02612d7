package billing

import (
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/shared/events"
)

func TestEveryStateByEveryEvent(t *testing.T) {
	created := events.OrderCreated{}
	rejected := events.FulfillmentRejected{Cancellation: events.Cancel("", events.ReasonDeadline)}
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
			books.Payments.Put("", Payment{Status: cell.stored, AmountCents: 900})
		}
		handler, _ := Service(nil).HandlerFor(cell.event.Type())
		require.Equal(t, cell.answer != notAsked, handler.Rules.NeedsCall(&books, cell.event), cell.want)
		work := handler.Work(cell.event, Answer{cell.answer, 900})
		require.NoError(t, work.Apply(t.Context(), nil, &books))
		require.Equal(t, cell.want, work.Outcome.String())
		payment, _ := books.Payments.Get("")
		require.Equal(t, cell.after, payment.Status, cell.want)
	}
}
