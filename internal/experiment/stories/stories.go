// Package stories holds the orders that the demo, the console and the experiments place.
package stories

import (
	"context"
	"crypto/rand"

	"orderflow/internal/gateway"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/trace"
	"orderflow/services/orders"
	"orderflow/shared/events"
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
	request := orders.Request{
		CustomerEmail:   "customer@example.com",
		ShippingAddress: "1 Main St, Springfield",
		PaymentToken:    token,
	}
	for _, sku := range skus {
		request.Items = append(request.Items, events.Item{SKU: sku, Quantity: 1})
	}
	return request
}

// The stories.
var (
	Ships = Story{
		Name:  "ships",
		Title: "An order ships",
		Explanation: "Each service commits its work and its next event in one transaction; " +
			"a forwarder publishes the event afterwards.",
		Request: Request(gateway.TokenOK, "book"),
	}
	Declined = Story{
		Name:        "declined",
		Title:       "A card is declined",
		Explanation: "A decline is an event, not an error: nothing is retried, and there is nothing to undo.",
		Request:     Request(gateway.TokenDeclined, "book"),
	}
	SoldOut = Story{
		Name:        "sold-out",
		Title:       "A sold-out item is refunded",
		Explanation: "The charge has already committed, so it cannot be rolled back. It is compensated.",
		Request:     Request(gateway.TokenOK, "poster"),
	}
	LostReply = Story{
		Name:  "lost-reply",
		Title: "The gateway's reply is lost",
		Explanation: "The money moves but billing never hears. " +
			"It retries with the same idempotency key, and the customer pays once.",
		Request: Request(gateway.TokenLostReply, "mug"),
	}
	RefundFails = Story{
		Name:  "refund-fails",
		Title: "A refund keeps failing",
		Explanation: "After 8 attempts the message becomes a dead letter, " +
			"and the order waits for an operator to replay it.",
		Request: Request(gateway.TokenRefundFails, "poster"),
	}
	Cancelled = Story{
		Name:        "cancel",
		Title:       "The customer cancels",
		Explanation: "The cancel request overtakes a slow charge, so the gateway is told to bar it.",
		Request:     Request(gateway.TokenSlow, "book"),
		Cancel:      true,
	}

	All = []Story{Ships, Declined, SoldOut, LostReply, RefundFails, Cancelled}
)

// Place places the story's order.
func (s Story) Place(ctx context.Context, system *client.System) (events.OrderID, error) {
	order, err := system.Place(ctx, s.Request, rand.Text())
	if err == nil && s.Cancel {
		err = system.TryToCancel(ctx, order.ID)
	}
	return order.ID, err
}

// Play places the story's order, and returns its trace once nothing of it is left to do.
func (s Story) Play(ctx context.Context, system *client.System) (*trace.Trace, error) {
	id, err := s.Place(ctx, system)
	if err != nil {
		return nil, err
	}
	if _, err := system.Await(ctx, id); err != nil {
		return nil, err
	}
	return trace.Await(ctx, system, id, (*trace.Trace).Settled)
}
