package saga

import (
	"orderflow/internal/gateway"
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

// Story returns the saga's story with a name.
func (s *Saga) Story(name string) (Story, bool) {
	for _, story := range s.Stories {
		if story.Name == name {
			return story, true
		}
	}
	return Story{}, false
}

// Scarce is a product with fewer units than buyers.
const Scarce = "last-units"

// Customer is a sort of order, with the ends that it may come to.
type Customer struct {
	Weight  int
	Request orders.Request
	// Cancels says that the customer cancels at once, which may be too late.
	Cancels bool
	MayShip bool
	// Reason is set if it may be cancelled.
	Reason events.Reason
	// Receipt says that the card is charged even if the order is then cancelled.
	Receipt bool
}

// customers are those of every saga. The first places a plain order.
var customers = []Customer{
	{Weight: 40, Request: Request(gateway.TokenOK, "book"), MayShip: true},
	{Weight: 10, Request: Request(gateway.TokenOK, "book", "mug"), MayShip: true},
	{Weight: 10, Request: Request(gateway.TokenOK, "mug", "book"), MayShip: true},
	{Weight: 3, Request: Request(gateway.TokenSlow, "mug"), MayShip: true},
	{Weight: 3, Request: Request(gateway.TokenFlaky, "mug"), MayShip: true},
	{Weight: 3, Request: Request(gateway.TokenLostReply, "mug"), MayShip: true},
	{Weight: 7, Request: Request(gateway.TokenDeclined, "book"), Reason: events.ReasonPaymentDeclined},
	cancelling(6, gateway.TokenOK), cancelling(2, gateway.TokenSlow), cancelling(2, gateway.TokenLostReply),
}

func cancelling(weight int, token string) Customer {
	return Customer{
		Weight: weight, Request: Request(token, "book"), Cancels: true, MayShip: true,
		Reason: events.ReasonCustomerRequest,
	}
}

// soldOut are the customers who find too little on the shelf.
func soldOut(chargedFirst bool) []Customer {
	all := []Customer{
		{Weight: 7, Request: Request(gateway.TokenOK, "book", "poster")},
		{Weight: 3, Request: Request(gateway.TokenLostRefundReply, "poster")},
		{Weight: 4, Request: Request(gateway.TokenOK, Scarce), MayShip: true},
	}
	for i := range all {
		all[i].Reason, all[i].Receipt = events.ReasonOutOfStock, chargedFirst
	}
	return all
}

// Stage is a point on the way to a shipment.
type Stage struct {
	Name    string
	Reached func(Facts) bool
}

var lastStages = []Stage{
	{"final status", func(f Facts) bool { return f.Order.Status.Final() }},
	{"e-mail", func(f Facts) bool { return len(f.Emails) > 0 }},
}
