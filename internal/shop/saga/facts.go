package saga

import (
	"orderflow/internal/shop/gateway"
	"orderflow/kit"
	"orderflow/services/billing"
	"orderflow/services/notifications"
	"orderflow/services/orders"
	"orderflow/shared/events"
)

// Facts is what all the services and the gateway's ledger hold about one order id.
type Facts struct {
	ID events.OrderID
	// Order has no Status if the id is unknown there.
	Order orders.Order

	Charges                                int
	ChargedCents, RefundedCents, HeldCents int64
	Payment                                billing.Payment

	Shipment *events.Order
	// Rejected is why the service that ships will not.
	Rejected events.Reason
	// Reserved is the goods that are off the shelf for the order, in a saga that reserves them.
	Reserved *events.Order
	// Cleared and Suspected are a fraud check's two verdicts.
	Cleared, Suspected bool
	// Awaits says what the order waits for, if that is no message.
	Awaits string

	Coordinated orders.Steps
	Emails      []Email
}

// Email is one that was written. One that there is no mail server for counts as Delivered.
type Email struct {
	Kind, To  string
	Delivered bool
}

// source reads one process's share of the Facts.
type source struct {
	part string
	read func(kit.World, *Facts)
}

func sourceOf[S any](part string, read func(*S, *Facts)) source {
	return source{part, func(w kit.World, f *Facts) {
		if part != kit.Coordinator || w.Has(part) { // only one style has a coordinator with tables
			read(w.Tables[S](part), f)
		}
	}}
}

func read(w kit.World, id string, sources ...source) Facts {
	f := Facts{ID: events.OrderID(id)}
	for _, from := range sources {
		from.read(w, &f)
	}
	return f
}

// Facts reads all that is known of an order.
func (s *Saga) Facts(w kit.World, id string) Facts { return read(w, id, s.sources...) }

var ordersSource = sourceOf(Front, func(shop *orders.Shop, f *Facts) {
	record, _ := shop.Orders.Get(f.ID)
	f.Order = record.Order
})

var ledgerSource = sourceOf(Gateway, func(ledger *gateway.Ledger, f *Facts) {
	a, _ := ledger.Accounts.Get(f.ID)
	f.Charges, f.ChargedCents, f.RefundedCents, f.HeldCents =
		len(a.ChargeKeys), a.AmountCents, a.RefundedCents, a.HeldCents
})

func readPayment(books *billing.Books, f *Facts) { f.Payment, _ = books.Payments.Get(f.ID) }

var emailsSource = sourceOf(Mailer, func(mailbox *notifications.Mailbox, f *Facts) {
	for _, email := range mailbox.Emails.All() {
		if email.OrderID == f.ID {
			f.Emails = append(f.Emails, Email{email.Kind, email.To, email.SentAt != nil || !email.ToSend})
		}
	}
})
