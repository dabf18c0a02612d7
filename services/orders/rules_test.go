package orders

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"orderflow/shared/events"
)

func TestRequestsAndLateEventsByStatus(t *testing.T) {
	const final, asked = "ignored: the order is no longer overdue", " => order.cancel_requested"
	for status, want := range map[Status][2]string{ // cancel, then the deadline
		Pending: {
			"order: pending → cancelling (customer_request)" + asked, "order: pending → cancelling (deadline)" + asked,
		},
		Paid: {
			"order: paid → cancelling (customer_request)" + asked, "order: paid → cancelling (deadline)" + asked,
		},
		Cancelling: {"ignored: the order is already cancelling", "asked again to cancel the order" + asked},
		Shipped:    {"ignored: the cancel came too late: the order has shipped", final},
		Cancelled:  {"ignored: the order is already cancelled", final},
	} {
		shop := func() *Shop {
			s := &Shop{}
			s.Orders.Put("", Record{Status: status})
			return s
		}
		_, outcome := shop().cancel(events.About{})
		require.Equal(t, want[0], outcome.String())
		s, due := shop(), Overdue{Now: time.Now(), Deadline: time.Minute}
		_, outcome = s.expire(due)
		require.Equal(t, want[1], outcome.String())
		_, outcome = s.expire(due)
		require.Equal(t, final, outcome.String(), "another replica's sweep found it too")

		for _, handler := range Service(0).Handlers {
			if w := handler.Work(handler.Consumes, nil); status.Final() {
				require.NoError(t, w.Apply(t.Context(), nil, handler.Rule.Tables.Of(shop())))
				require.Equal(t, "ignored: the order is already "+string(status), w.Outcome.String())
			}
		}
	}
}

func TestPlacingByKey(t *testing.T) {
	const idPrefix = "0199c82c-c000-7000-8000-00000000000"
	var s Shop
	s.Prices.Put("book", 1999)
	place := func(id events.OrderID, key IdempotencyKey, sku string) string {
		p := Placement{Key: key, Request: Request{Items: []events.Item{{SKU: sku, Quantity: 2}}}}
		p.OrderID, p.Items = idPrefix+id, p.Request.Items
		p.CustomerEmail, p.ShippingAddress, p.PaymentToken = "ada@example.com", "1 Main St", "tok_ok"
		_, outcome, err := Place.Try(&s, p)
		require.Equal(t, outcome.Refusal, err)
		return outcome.String()
	}
	const stored = "stored the order: 2 x book, $39.98 => order.created"
	require.Equal(t, stored, place("1", "k", "book"))
	require.Equal(t, "ignored: its Idempotency-Key had already placed order "+idPrefix+"1", place("2", "k", "book"))
	require.Contains(t, place("3", "k", "mug"), "refused: this Idempotency-Key was used for a different order")
	require.Contains(t, place("4", "", "mug"), `refused: items[0].sku "mug" is not a product`)
	require.Equal(t, stored, place("5", "", "book"))
	require.Equal(t, stored, place("6", "", "book"))
}

// A digest that changed would refuse the retry of an order that an earlier release had stored.
func TestDigestIsAsReleased(t *testing.T) {
	created := events.OrderCreated{PaymentToken: "tok_ok"}
	created.CustomerEmail, created.ShippingAddress = "Ada@example.com", "Smith & Sons <1>\u2028é"
	created.Items = []events.Item{{SKU: "mug", Quantity: 1}, {SKU: "book", Quantity: 2}}
	require.Equal(t, "JaChEVZ+32m7rZX/wOVNFzkPnaWNLhM0tgUlEmXmGqM", digest(created))
}
