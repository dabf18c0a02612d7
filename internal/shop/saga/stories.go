package saga

import (
	"orderflow/internal/shop/gateway"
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

// The stories that every saga has.
var (
	Ships = Story{
		Name:  "ships",
		Title: "An order ships",
		Explanation: "Each service commits its work and its next event in one transaction; " +
			"a forwarder publishes the event afterwards.",
		Request: Request(gateway.TokenOK, "book"),
	}
	LostReply = Story{
		Name:  "lost-reply",
		Title: "The gateway's reply is lost",
		Explanation: "The call works but its answer never comes. " +
			"The retry has the same key, so the customer pays once.",
		Request: Request(gateway.TokenLostReply, "mug"),
	}
	Overtaken = Story{
		Name:  "cancel",
		Title: "A cancel overtakes the payment",
		Explanation: "The compensation arrives before the slow call that it undoes. " +
			"It leaves a marker, so the late call takes no money.",
		Request: Request(gateway.TokenSlow, "book"),
		Cancel:  true,
	}
)

// Stage is a point on the way to a shipment.
type Stage struct {
	Name    string
	Reached func(Facts) bool
}

var lastStages = []Stage{
	{"final status", func(f Facts) bool { return f.Order.Status.Final() }},
	{"e-mail", func(f Facts) bool { return len(f.Emails) > 0 }},
}
