package chaos

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"

	"orderflow/internal/experiment/load"
	"orderflow/internal/experiment/stories"
	"orderflow/internal/gateway"
	"orderflow/internal/inspect/audit"
	"orderflow/internal/inspect/client"
	"orderflow/services/orders"
	"orderflow/shared/events"
)

// scarce is a product with fewer units than buyers.
const scarce = "last-units"

// maxRecent bounds the orders whose events a fault delivers again.
const maxRecent = 50

// kind is a sort of order, with the ends that it may come to.
type kind struct {
	weight  int
	request orders.Request
	cancel  bool
	mayShip bool
	// reason is set if it may be cancelled.
	reason events.Reason
}

var kinds = []kind{
	{weight: 40, request: stories.Request(gateway.TokenOK, "book"), mayShip: true},
	{weight: 10, request: stories.Request(gateway.TokenOK, "book", "mug"), mayShip: true},
	{weight: 10, request: stories.Request(gateway.TokenOK, "mug", "book"), mayShip: true},
	{weight: 3, request: stories.Request(gateway.TokenSlow, "mug"), mayShip: true},
	{weight: 3, request: stories.Request(gateway.TokenFlaky, "mug"), mayShip: true},
	{weight: 3, request: stories.Request(gateway.TokenLostReply, "mug"), mayShip: true},
	{weight: 7, request: stories.Request(gateway.TokenDeclined, "book"), reason: events.ReasonPaymentDeclined},
	{weight: 7, request: stories.Request(gateway.TokenOK, "book", "poster"), reason: events.ReasonOutOfStock},
	{weight: 3, request: stories.Request(gateway.TokenLostRefundReply, "poster"), reason: events.ReasonOutOfStock},
	{weight: 4, request: stories.Request(gateway.TokenOK, scarce), mayShip: true, reason: events.ReasonOutOfStock},
	cancelling(6, stories.Request(gateway.TokenOK, "book")),
	cancelling(2, stories.Request(gateway.TokenSlow, "book")),
	cancelling(2, stories.Request(gateway.TokenLostReply, "book")),
}

// cancelling is an order that its customer cancels at once, which may be too late.
func cancelling(weight int, request orders.Request) kind {
	return kind{weight: weight, request: request, cancel: true, mayShip: true, reason: events.ReasonCustomerRequest}
}

func drawOrders(random *rand.Rand, n int) []*kind {
	var deck []*kind
	for i := range kinds {
		deck = append(deck, slices.Repeat([]*kind{&kinds[i]}, kinds[i].weight)...)
	}
	drawn := make([]*kind, n)
	for i := range drawn {
		drawn[i] = deck[random.IntN(len(deck))]
	}
	return drawn
}

func (k *kind) wantsScarce() bool { return k.request.Items[0].SKU == scarce }

// customers keep their own list of the orders that were accepted.
type customers struct {
	system   *client.System
	mu       sync.Mutex
	accepted map[events.OrderID]*kind
	recent   []events.OrderID
}

func (c *customers) place(ctx context.Context, number int, k *kind) (events.OrderID, error) {
	id, err := load.Insist(ctx, c.system, k.request, "chaos-"+strconv.Itoa(number))
	if err != nil {
		return id, err
	}
	c.mu.Lock()
	c.accepted[id] = k
	c.recent = append(c.recent, id)
	if len(c.recent) > maxRecent {
		c.recent = c.recent[1:]
	}
	c.mu.Unlock()
	if k.cancel {
		err = load.Persist(ctx, func() error { return c.system.TryToCancel(ctx, id) })
	}
	return id, err
}

func (c *customers) latest() []events.OrderID {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.recent)
}

// expect holds an order to what its customer asked for. The audit itself checks the e-mails that
// follow from the outcome; here the receipt is demanded wherever the card must have been charged.
func (c *customers) expect(report *audit.Report, f audit.Facts) {
	k := c.accepted[f.ID]
	switch {
	case k == nil:
		report.Add(audit.Unexpected, f.ID, "no customer was given this order: one was stored twice")
	case f.Status == orders.Shipped && !k.mayShip, f.Status == orders.Cancelled && f.Reason != k.reason:
		report.Add(audit.Unexpected, f.ID, "%s %s, after paying with %s for %v",
			f.Status, f.Reason, k.request.PaymentToken, k.request.Items)
	case f.Status.Final() && !k.cancel && f.Confirmed != (f.Reason != events.ReasonPaymentDeclined):
		report.Add(audit.Unexpected, f.ID, "%s %s, but billing confirmed a payment: %t",
			f.Status, f.Reason, f.Confirmed)
	}
}
