package orders

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

// Final statuses have no column: Follow applies nothing to them, which rules_test.go shows.
func TestEveryStateByEveryEvent(t *testing.T) {
	state := func(status Status, reason events.Reason, payment, fulfillment events.StepState) Progress {
		return Progress{status, Reason(reason), Steps{payment, fulfillment}}
	}
	states := []Progress{
		state(Pending, "", "pending", "pending"),
		state(Paid, "", "completed", "pending"),
		state(Cancelling, "customer_request", "pending", "pending"),
		state(Cancelling, "deadline", "compensating", "compensated"),
	}
	soldOut := events.Cancel("", events.ReasonOutOfStock)
	reversed := []string{
		"cancelled out_of_stock compensated failed",
		"cancelled out_of_stock compensated failed",
		"cancelled customer_request compensated failed",
		"cancelled deadline compensated failed",
	}
	for name, row := range map[string]struct {
		apply func(Progress) Progress
		want  []string // one for each of the states
	}{
		"paid": {
			apply: func(p Progress) Progress { return p.paid(events.PaymentConfirmed{}) },
			want: []string{
				"paid  completed pending",
				"paid  completed pending",
				"cancelling customer_request completed pending",
				"cancelling deadline compensating compensated",
			},
		},
		"declined": {
			apply: func(p Progress) Progress { return p.declined(events.PaymentDeclined{}) },
			want: []string{
				"cancelled payment_declined failed pending",
				"cancelled payment_declined failed pending",
				"cancelled customer_request failed pending",
				"cancelled deadline failed compensated",
			},
		},
		"shipped": {
			apply: func(p Progress) Progress { return p.shipped(events.OrderShipped{}) },
			want: []string{
				"shipped  completed completed",
				"shipped  completed completed",
				"shipped  completed completed",
				"shipped  completed completed",
			},
		},
		"rejected": {
			apply: func(p Progress) Progress { return p.rejected(events.FulfillmentRejected{Cancellation: soldOut}) },
			want: []string{
				"cancelling out_of_stock compensating failed",
				"cancelling out_of_stock compensating failed",
				"cancelling customer_request compensating failed",
				"cancelling deadline compensating failed",
			},
		},
		"refunded": {
			apply: func(p Progress) Progress { return p.refunded(events.PaymentRefunded{Cancellation: soldOut}) },
			want:  reversed,
		},
		"voided": {
			apply: func(p Progress) Progress { return p.voided(events.PaymentVoided{Cancellation: soldOut}) },
			want:  reversed,
		},
	} {
		for i, before := range states {
			p := row.apply(before)
			got := fmt.Sprintf("%s %s %s %s", p.Status, p.Reason, p.Steps.Payment, p.Steps.Fulfillment)
			require.Equal(t, row.want[i], got, "%s on %v", name, before)
		}
	}
}

func FuzzRequest(f *testing.F) {
	f.Add([]byte(`{"customer_email":"ada@example.com","shipping_address":"1 Main St\r\n",` +
		`"items":[{"sku":" Book ","quantity":2},{"sku":"book","quantity":1}],"payment_token":"tok_ok"}`))
	f.Add([]byte("\ufeff" + `{"customer_email":"é@例え.jp","shipping_address":"e\u0301",` +
		`"items":[{"sku":"İ","quantity":10000}],"payment_token":"x"}`))
	f.Add([]byte(`{"items":[{"sku":"\u0000","quantity":9223372036854775807}]} x`))
	f.Fuzz(func(t *testing.T, body []byte) {
		request, err := httpapi.Decode[Request](bytes.NewReader(body))
		if err != nil {
			require.True(t, httpapi.HasStatus(err, 400) || httpapi.HasStatus(err, 413), err)
			return
		}
		created, err := request.Accept()
		if err != nil {
			require.IsType(t, &events.FieldError{}, err)
			return
		}
		again, err := Request{
			CustomerEmail:   created.CustomerEmail,
			ShippingAddress: created.ShippingAddress,
			Items:           created.Items,
			PaymentToken:    created.PaymentToken,
		}.Accept()
		require.NoError(t, err)
		require.Equal(t, digest(created), digest(again), "tidying twice changes nothing")
		require.NotContains(t, fmt.Sprint(created), "\x00")
	})
}
