package saga

import (
	"errors"
	"fmt"
	"slices"

	"orderflow/kit"
	"orderflow/services/billing"
	"orderflow/services/orders"
	"orderflow/shared/events"
)

// The kinds of violation, beside the kit's own.
const (
	WrongEmail  kit.Kind = "wrong_email"   // an e-mail about something that did not happen, or to someone else
	WrongMoney  kit.Kind = "wrong_money"   // the ledger, the payment and the order do not match
	WrongGoods  kit.Kind = "wrong_goods"   // the shipment does not match the order
	WrongStock  kit.Kind = "wrong_stock"   // stock is not conserved
	WrongRecord kit.Kind = "wrong_record"  // a service's record contradicts how the order ended
	NoSuchOrder kit.Kind = "no_such_order" // money kept for an order that does not exist
	Repeated    kit.Kind = "repeated"      // one event had its effect twice
	Unchecked   kit.Kind = "unchecked"     // a card was used for an order that no fraud check had cleared
)

// finder is told of each violation.
type finder func(kind kit.Kind, format string, args ...any)

// findings runs a check, and numbers what it finds as docs/guarantees.md does.
func findings(check func(finder)) error {
	var found []error
	check(func(kind kit.Kind, format string, args ...any) {
		guarantee := 2
		switch kind {
		case WrongEmail, kit.Unexpected:
			guarantee = 1
		case Repeated:
			guarantee = 3
		}
		found = append(found, kit.Violation{Kind: kind, Detail: fmt.Sprintf(format, args...), Guarantee: guarantee})
	})
	return errors.Join(found...)
}

// Judge checks an order's invariants. They hold however much is still in flight.
func (s *Saga) Judge(f Facts) error { return findings(func(find finder) { s.judgeOrder(f, find) }) }

func (s *Saga) judgeOrder(f Facts, find finder) {
	if f.Order.Status == "" {
		if f.KeptCents() != 0 || f.HeldCents != 0 {
			find(NoSuchOrder, "no such order, yet the gateway has kept %s and holds %s; shipped: %t",
				events.Money(f.KeptCents()), events.Money(f.HeldCents), f.Shipment != nil)
		} else if f.Shipment != nil {
			find(WrongGoods, "no such order, yet it was shipped")
		}
		return
	}
	judgeMoney(f, find)
	judgeGoods(f, find)
	judgeEmails(f, find)
	s.judge(f, find)
}

// KeptCents is what the customer is out of pocket.
func (f Facts) KeptCents() int64 { return f.ChargedCents - f.RefundedCents }

func judgeMoney(f Facts, find finder) {
	order, total, money := f.Order, f.Order.TotalCents, events.Money
	var priced int64
	for _, line := range order.Items {
		priced += line.Quantity * line.UnitPriceCents
	}
	open := f.Payment.Status == billing.Confirmed || f.HeldCents != 0
	moved := f.Payment.Status == billing.Confirmed || f.Payment.Status == billing.Refunded
	paid := f.Charges > 0 && f.KeptCents() == total && f.Payment.Status == billing.Confirmed
	switch atGateway := f.ChargedCents + f.HeldCents; {
	case f.Charges > 1:
		find(Repeated, "charged %d times", f.Charges)
	case priced != total:
		find(WrongMoney, "its items cost %s, but its total is %s", money(priced), money(total))
	case atGateway != 0 && atGateway != total:
		find(WrongMoney, "its total is %s, but the gateway has %s", money(total), money(atGateway))
	case moved && f.Payment.AmountCents != total:
		find(WrongMoney, "its total is %s, but its payment is recorded as %s", money(total),
			money(f.Payment.AmountCents))
	case order.Status == orders.Shipped && !paid:
		find(WrongMoney, "shipped for %s, but the gateway kept %s, and the payment is %q",
			money(total), money(f.KeptCents()), f.Payment.Status)
	case order.Status == orders.Cancelled && (f.KeptCents() != 0 || open):
		find(WrongMoney, "cancelled, but the gateway kept %s and holds %s, and the payment is %q",
			money(f.KeptCents()), money(f.HeldCents), f.Payment.Status)
	case order.Status == orders.Cancelled && f.Payment.Status != "" && moved != (f.ChargedCents != 0) && total != 0:
		find(WrongMoney, "the gateway refunded %s, but the payment is %q", money(f.RefundedCents), f.Payment.Status)
	}
}

func judgeGoods(f Facts, find finder) {
	order := f.Order
	if order.Status == orders.Shipped && f.Shipment == nil {
		find(WrongGoods, "shipped, but there is no shipment")
	} else if order.Status == orders.Cancelled && f.Shipment != nil {
		find(WrongGoods, "cancelled, but its goods were shipped")
	}
	for _, goods := range []*events.Order{f.Shipment, f.Reserved} {
		switch {
		case goods == nil:
		case !slices.Equal(goods.Items, order.Goods()):
			find(WrongGoods, "ordered %s, but %s left the shelf", order.Contents(), events.List(goods.Items))
		case goods.OrderID != f.ID || goods.TotalCents != order.TotalCents ||
			goods.ShippingAddress != order.ShippingAddress || goods.CustomerEmail != order.CustomerEmail:
			find(WrongGoods, "its goods are recorded with another id, address, customer or total")
		}
	}
}

// The kinds of e-mail.
var (
	receipt      = events.PaymentConfirmed{}.Type()
	dispatch     = events.OrderShipped{}.Type()
	cancellation = events.OrderCancelled{}.Type()
)

func judgeEmails(f Facts, find finder) {
	for _, email := range f.Emails {
		deserved := email.Kind == f.lastEmail() || (email.Kind == receipt && (f.Charges > 0 || f.Payment.WasConfirmed))
		if email.To != f.Order.CustomerEmail {
			find(WrongEmail, "the e-mail about %s is addressed to someone else", email.Kind)
		} else if f.Order.Status.Final() && !deserved {
			find(WrongEmail, "%s, but the customer was told %s", f.Order.Status, email.Kind)
		}
	}
}

func (f Facts) lastEmail() string {
	if f.Order.Status == orders.Shipped {
		return dispatch
	}
	return cancellation
}

// Finished says that the order is final and has its e-mails.
func (f Facts) Finished() bool {
	has := func(kind string) bool {
		return slices.ContainsFunc(f.Emails, func(e Email) bool { return e.Kind == kind && e.Delivered })
	}
	return f.Order.Status.Final() && has(f.lastEmail()) && (has(receipt) || !f.Payment.WasConfirmed)
}
