package chaos

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"

	"orderflow/internal/experiment/load"
	"orderflow/internal/inspect/client"
	"orderflow/internal/saga"
	"orderflow/services/orders"
	"orderflow/shared/events"
)

// maxRecent bounds the orders whose events a fault delivers again.
const maxRecent = 50

func drawOrders(random *rand.Rand, from []saga.Customer, n int) []*saga.Customer {
	var deck []*saga.Customer
	for i := range from {
		deck = append(deck, slices.Repeat([]*saga.Customer{&from[i]}, from[i].Weight)...)
	}
	drawn := make([]*saga.Customer, n)
	for i := range drawn {
		drawn[i] = deck[random.IntN(len(deck))]
	}
	return drawn
}

// customers keep their own list of the orders that were accepted.
type customers struct {
	system   *client.System
	mu       sync.Mutex
	accepted map[events.OrderID]*saga.Customer
	recent   []events.OrderID
}

func (c *customers) place(ctx context.Context, number int, k *saga.Customer) (events.OrderID, error) {
	id, err := load.Insist(ctx, c.system, k.Request, "chaos-"+strconv.Itoa(number))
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
	if k.Cancels {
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
func (c *customers) expect(f saga.Facts, find saga.Finder) {
	k, order := c.accepted[f.ID], f.Order
	switch {
	case k == nil:
		find(saga.Unexpected, "no customer was given this order: one was stored twice")
	case order.Status == orders.Shipped && !k.MayShip,
		order.Status == orders.Cancelled && events.Reason(order.Reason) != k.Reason:
		find(saga.Unexpected, "%s, after paying with %s for %v", order.Progress, k.Request.PaymentToken,
			k.Request.Items)
	case order.Status.Final() && !k.Cancels && f.Payment.WasConfirmed != (k.Receipt || order.Status == orders.Shipped):
		find(saga.Unexpected, "%s, but a payment having been confirmed is %t", order.Progress, f.Payment.WasConfirmed)
	}
}
