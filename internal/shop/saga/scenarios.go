package saga

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"orderflow/internal/shop/gateway"
	"orderflow/kit"
	"orderflow/services/fulfillment"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

// The shop has a list of scenarios for each tool. Some of the console's need an operator to finish, load must measure
// only orders that ship, and verify starts from a nearly empty shelf.
func (s *Saga) scenarios() (all []kit.Scenario) {
	for _, story := range s.Stories {
		all = append(all, *story.Scenario())
	}
	for _, sku := range []string{"book", "mug"} {
		plain := Placing(Request(gateway.TokenOK, sku))
		plain.Name, plain.Only, plain.Ends = sku, kit.Load, []string{shipped}
		all = append(all, *plain)
	}
	for i, each := range s.customers {
		all = append(all, s.customerScenario(fmt.Sprint("customer-", i+1), each))
	}
	for _, each := range s.starts {
		all = append(all, s.startScenario(each))
	}
	return all
}

const shipped, cancelled = string(orders.Shipped), string(orders.Cancelled)

// orderTimeout is how long an order may take under verify.
const orderTimeout = time.Hour

// place adds the request that places an order. The running service chooses the order's id, so the id that the scenario
// was given serves as the Idempotency-Key there.
func place(r *kit.Run, id string, request orders.Request) {
	r.Do(orders.Place, orders.Placement{
		OrderID: events.OrderID(id), CustomerEmail: request.CustomerEmail, ShippingAddress: request.ShippingAddress,
		Items: request.Items, PaymentToken: request.PaymentToken,
		Request: request, Key: orders.IdempotencyKey(id), Timeout: orderTimeout,
	}).Send = func(ctx context.Context, call kit.Caller, id string) (string, error) {
		answer, err := call(ctx, Front, PostOrder(request, id))
		if err != nil {
			return "", err
		}
		placed, err := events.Decode[struct {
			ID string `json:"id"`
		}](answer)
		return placed.ID, err
	}
}

// PostOrder is the HTTP request that places an order.
func PostOrder(request orders.Request, idempotencyKey string) httpapi.Request {
	return httpapi.Request{Method: http.MethodPost, Path: "/orders", Body: request, IdempotencyKey: idempotencyKey}
}

// PostCancel is the HTTP request that cancels one.
func PostCancel(id string) httpapi.Request {
	return httpapi.Request{Method: http.MethodPost, Path: "/orders/" + id + "/cancel"}
}

func sendCancel(ctx context.Context, call kit.Caller, id string) (string, error) {
	_, err := call(ctx, Front, PostCancel(id))
	return id, err
}

func about(id string) events.About { return events.About{OrderID: events.OrderID(id)} }

// Placing returns the scenario that only places an order.
func Placing(request orders.Request) *kit.Scenario { return Story{Request: request}.Scenario() }

// Scenario returns the story as a button of the console.
func (s Story) Scenario() *kit.Scenario {
	return &kit.Scenario{
		Name: s.Name, Title: s.Title, Explanation: s.Explanation, Only: kit.Console,
		Run: func(r *kit.Run, id string) {
			if place(r, id, s.Request); s.Cancel {
				r.Do(orders.Cancel, about(id)).Send = sendCancel
			}
		},
	}
}

// scarce is a product with fewer units than buyers.
const scarce = "last-units"

// customer is a sort of order under chaos, with the ends that it may come to.
type customer struct {
	weight  int
	request orders.Request
	// cancels says that the customer cancels at once, which may be too late.
	cancels bool
	mayShip bool
	// reason is set if it may be cancelled.
	reason events.Reason
	// receipt says that the card is charged even if the order is then cancelled.
	receipt bool
}

// customers are those of both sagas. The first places a plain order.
var customers = []customer{
	{weight: 40, request: Request(gateway.TokenOK, "book"), mayShip: true},
	{weight: 10, request: Request(gateway.TokenOK, "book", "mug"), mayShip: true},
	{weight: 10, request: Request(gateway.TokenOK, "mug", "book"), mayShip: true},
	{weight: 3, request: Request(gateway.TokenSlow, "mug"), mayShip: true},
	{weight: 3, request: Request(gateway.TokenFlaky, "mug"), mayShip: true},
	{weight: 3, request: Request(gateway.TokenLostReply, "mug"), mayShip: true},
	{weight: 7, request: Request(gateway.TokenDeclined, "book"), reason: events.ReasonPaymentDeclined},
	cancelling(6, gateway.TokenOK), cancelling(2, gateway.TokenSlow), cancelling(2, gateway.TokenLostReply),
}

func cancelling(weight int, token string) customer {
	return customer{
		weight: weight, request: Request(token, "book"), cancels: true, mayShip: true,
		reason: events.ReasonCustomerRequest,
	}
}

// soldOut are the customers who find too little on the shelf.
func soldOut(chargedFirst bool) []customer {
	all := []customer{
		{weight: 7, request: Request(gateway.TokenOK, "book", "poster")},
		{weight: 3, request: Request(gateway.TokenLostRefundReply, "poster")},
		{weight: 4, request: Request(gateway.TokenOK, scarce), mayShip: true},
	}
	for i := range all {
		all[i].reason, all[i].receipt = events.ReasonOutOfStock, chargedFirst
	}
	return all
}

func (s *Saga) customerScenario(name string, c customer) kit.Scenario {
	scenario := *Story{Name: name, Request: c.request, Cancel: c.cancels}.Scenario()
	scenario.Only, scenario.Weight, scenario.Ends = kit.Chaos, c.weight, []string{shipped, cancelled}
	scenario.Expect = func(w kit.World, id string) error { return c.expect(read(w, id, ordersSource, s.payments)) }
	if c.request.Items[0].SKU != scarce {
		return scenario
	}
	scenario.Prepare = func(ctx context.Context, call kit.Caller, buyers int) error {
		return s.Stock.Supply(ctx, call, scarce, 500, int64(buyers/2))
	}
	scenario.Afterwards = func(w kit.World) error {
		if shelf, _ := s.Stock.Shelves(w).Get(scarce); shelf.Available > 0 {
			return kit.Unfulfilled(kit.Unexpected,
				"buyers were turned away while %d of %s were on the shelf", shelf.Available, scarce)
		}
		return nil
	}
	return scenario
}

// expect holds an order to what its customer asked for. The audit itself checks the e-mails that
// follow from the outcome; here the receipt is demanded wherever the card must have been charged.
func (c customer) expect(f Facts) error {
	switch order := f.Order; {
	case order.Status == orders.Shipped && !c.mayShip,
		order.Status == orders.Cancelled && events.Reason(order.Reason) != c.reason:
		return kit.Unfulfilled(kit.Unexpected,
			"%s, after paying with %s for %v", order.Progress, c.request.PaymentToken, c.request.Items)
	case !c.cancels && f.Payment.WasConfirmed != (c.receipt || order.Status == orders.Shipped):
		return kit.Unfulfilled(kit.Unexpected,
			"%s, but a payment having been confirmed is %t", order.Progress, f.Payment.WasConfirmed)
	}
	return nil
}

// start is a starting point of verify: some orders for one book each, and the books on the shelf.
type start struct {
	name, title string
	// tokens has each order's payment token. Only the first order can be cancelled.
	tokens            []string
	stock, priceCents int64
	ends              []string
}

var starts = []start{
	{name: "in-stock", title: "One order, in stock", tokens: []string{gateway.TokenOK}, stock: 1},
	{name: "sold-out", title: "One order, sold out", tokens: []string{gateway.TokenOK}, ends: []string{cancelled}},
	{
		name: "declined", title: "One order, whose card is declined", tokens: []string{gateway.TokenDeclined}, stock: 1,
		ends: []string{cancelled},
	},
	{
		name: "last-unit", title: "Two orders after the last unit", tokens: []string{gateway.TokenOK, gateway.TokenOK},
		stock: 1,
	},
}

func (s *Saga) startScenario(from start) kit.Scenario {
	const sku = "book"
	return kit.Scenario{
		Name: from.name, Title: from.title, Only: kit.Verify, Ends: from.ends,
		Given: func(w kit.World) {
			w.Tables[orders.Shop](Front).Prices.Put(sku, orders.Price(cmp.Or(from.priceCents, 900)))
			s.Stock.Shelves(w).Put(sku, fulfillment.Shelf{Available: from.stock, Supplied: from.stock})
		},
		Run: func(r *kit.Run, id string) {
			for n, token := range from.tokens {
				if n > 0 {
					id = r.Another()
				}
				if place(r, id, Request(token, sku)); n == 0 {
					named(r.Maybe(orders.Cancel, about(id)), "cancel", "The customer cancels")
				}
				s.meanwhile(r, events.OrderID(id), len(from.tokens) > 1)
			}
		},
	}
}

func named(request *kit.Request, name, title string) *kit.Request {
	request.Name, request.Title = name, title
	return request
}

// deadline is left out among several orders, where it would multiply the states. It starts what a cancel starts.
func deadline(r *kit.Run, id events.OrderID, crowded bool) {
	if !crowded {
		overdue := orders.Overdue{OrderID: id, Now: kit.ModelTime.Add(orderTimeout), Deadline: orderTimeout}
		named(r.Meanwhile(orders.Expire, overdue), "deadline", "The deadline passes")
	}
}
