// Package stories holds the orders that the demo, the console and the experiments place.
package stories

import (
	"context"
	"crypto/rand"
	"net/http"

	"orderflow/internal/client"
	"orderflow/internal/gateway"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

// Story is an order that takes one particular path.
type Story struct {
	Name, Title, Explanation string
	Request                  orders.Request
	// Cancel says that the customer cancels it at once.
	Cancel bool
}

// Request returns an order for one of each SKU.
func Request(token string, skus ...string) orders.Request {
	request := orders.Request{CustomerEmail: "customer@example.com", ShippingAddress: "1 Main St, Springfield", PaymentToken: token}
	for _, sku := range skus {
		request.Items = append(request.Items, events.Item{SKU: sku, Quantity: 1})
	}
	return request
}

// The stories.
var (
	Ships = Story{"ships", "An order ships",
		"Each service commits its work and its next event in one transaction; a forwarder publishes the event afterwards.",
		Request(gateway.TokenOK, "book"), false}
	Declined = Story{"declined", "A card is declined",
		"A decline is an event, not an error: nothing is retried, and there is nothing to undo.",
		Request(gateway.TokenDeclined, "book"), false}
	SoldOut = Story{"sold-out", "A sold-out item is refunded",
		"The charge has already committed, so it cannot be rolled back. It is compensated.",
		Request(gateway.TokenOK, "poster"), false}
	LostReply = Story{"lost-reply", "The gateway's reply is lost",
		"The money moves but billing never hears. It retries with the same idempotency key, and the customer pays once.",
		Request(gateway.TokenLostReply, "mug"), false}
	RefundFails = Story{"refund-fails", "A refund keeps failing",
		"After 8 attempts the message becomes a dead letter, and the order waits for an operator to replay it.",
		Request(gateway.TokenRefundFails, "poster"), false}
	Cancelled = Story{"cancel", "The customer cancels",
		"The cancel request overtakes a slow charge, so the gateway is told to bar it.",
		Request(gateway.TokenSlow, "book"), true}

	All = []Story{Ships, Declined, SoldOut, LostReply, RefundFails, Cancelled}
)

// Place places the story's order.
func (s Story) Place(ctx context.Context, system *client.System) (events.OrderID, error) {
	order, err := system.Place(ctx, s.Request, rand.Text())
	if err == nil && s.Cancel {
		if _, err = system.Cancel(ctx, order.ID); httpapi.HasStatus(err, http.StatusConflict) {
			err = nil // it shipped first
		}
	}
	return order.ID, err
}
