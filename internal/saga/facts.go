package saga

import (
	"slices"

	"orderflow/internal/gateway"
	"orderflow/services/billing"
	"orderflow/services/notifications"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/table"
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

// source reads one process's share of the Facts from its tables, whether they are in memory or in a database.
type source struct {
	part string
	read func(*table.State, *Facts)
}

func sourceOf[S any](part string, read func(*S, *Facts)) source {
	return source{part, func(state *table.State, f *Facts) { read(state.Value.(*S), f) }}
}

// Judges says whether the Facts cover a part. They do not cover a service that was added beside the saga.
func (s *Saga) Judges(part string) bool {
	return slices.ContainsFunc(s.sources, func(each source) bool { return each.part == part })
}

// FactsIn reads an order's Facts from some processes' tables. states has one for each of parts.
func (s *Saga) FactsIn(parts []string, states []*table.State, id events.OrderID) Facts {
	f := Facts{ID: id}
	for _, each := range s.sources {
		if i := slices.Index(parts, each.part); i >= 0 && states[i] != nil {
			each.read(states[i], &f)
		}
	}
	return f
}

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
