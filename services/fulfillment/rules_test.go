package fulfillment

import (
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/shared/events"
	"orderflow/shared/service"
)

func TestEveryStateByEveryEvent(t *testing.T) {
	type rule = func(*Warehouse) service.Outcome
	ship := func(mugs int64) rule {
		items := []events.Item{{SKU: "book", Quantity: 1}, {SKU: "mug", Quantity: mugs}}
		return func(w *Warehouse) service.Outcome {
			return w.ship(events.PaymentConfirmed{Items: items})
		}
	}
	withhold := func(reason events.Reason) rule {
		return func(w *Warehouse) service.Outcome {
			return w.withhold(events.CancelRequested{Cancellation: events.Cancel("", reason)})
		}
	}
	nothing := func(*Warehouse) service.Outcome { return service.Outcome{} }
	first, second := withhold(events.ReasonDeadline), withhold(events.ReasonCustomerRequest)
	for _, cell := range []struct {
		before, rule rule
		booksLeft    int64
		want         string
	}{
		{nothing, ship(2), 1, "took 1 x book, 2 x mug from stock, and shipped the order => order.shipped"},
		{nothing, ship(3), 2, "found too few of mug, and rejected the order => fulfillment.rejected"},
		{nothing, first, 2, "rejected the order (deadline), so it can never ship => fulfillment.rejected"},
		{ship(1), ship(1), 1, "ignored: the order was already shipped"},
		{ship(1), first, 1, "ignored: the cancel came too late: the order has shipped => order.shipped"},
		{first, ship(1), 2, "ignored: the order was already rejected (deadline)"},
		{first, second, 2, "ignored: the order was already rejected (deadline) => fulfillment.rejected"},
		{ship(3), first, 2, "ignored: the order was already rejected (out_of_stock) => fulfillment.rejected"},
	} {
		var w Warehouse
		w.Shelves.Put("book", Shelf{Available: 2})
		w.Shelves.Put("mug", Shelf{Available: 2})
		cell.before(&w)
		require.Equal(t, cell.want, cell.rule(&w).String())
		left, _ := w.Shelves.Get("book")
		require.Equal(t, cell.booksLeft, left.Available, cell.want)
	}
}
