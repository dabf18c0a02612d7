package notifications

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/shared/events"
)

func TestEachKindIsWrittenOnce(t *testing.T) {
	var mailbox Mailbox
	for _, form := range []string{"wrote the e-mail “%s”", "ignored: the e-mail “%s” was already written"} {
		for subject, event := range map[string]events.Event{
			"We received your payment": events.PaymentConfirmed{},
			"Your order has shipped":   events.OrderShipped{},
			"Your order was cancelled": events.OrderCancelled{},
		} {
			handler, _ := Service(nil).HandlerFor(event.Type())
			work := handler.Work(event, nil)
			require.NoError(t, work.Apply(t.Context(), nil, &mailbox))
			require.Equal(t, fmt.Sprintf(form, subject), work.Outcome.String())
		}
	}
	for _, reason := range events.Reasons {
		require.NotEmpty(t, explanations[reason], reason)
	}
}
