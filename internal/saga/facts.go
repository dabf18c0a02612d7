package saga

import (
	"slices"

	"orderflow/internal/gateway"
	"orderflow/services/billing"
	"orderflow/services/notifications"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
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

// source is one table's share of the Facts, as a database holds it and as the rules' State does.
type source struct {
	part string
	// query returns the order's id, as order_id, and then the columns.
	query   string
	columns func(*Facts) []any
	read    func(service.State, *Facts)
}

func inState[S service.State](read func(S, *Facts)) func(service.State, *Facts) {
	return func(state service.State, f *Facts) { read(state.(S), f) }
}

// Judges says whether the Facts cover a part. They do not cover a service that was added beside the saga.
func (s *Saga) Judges(part string) bool {
	return slices.ContainsFunc(s.sources, func(each source) bool { return each.part == part })
}

// FactsIn is Scan for states in memory, which state returns by part, or nil.
func (s *Saga) FactsIn(state func(part string) service.State, id events.OrderID) Facts {
	f := Facts{ID: id}
	for _, each := range s.sources {
		if held := state(each.part); held != nil {
			each.read(held, &f)
		}
	}
	return f
}

var ordersSource = source{
	part: Front,
	query: `SELECT id AS order_id, status, coalesce(reason, ''), total_cents, items, customer_email, shipping_address
		FROM orders`,
	columns: func(f *Facts) []any {
		o := &f.Order
		return []any{
			&o.Status,
			&o.Reason,
			&o.TotalCents,
			postgres.AsJSON(&o.Items),
			&o.CustomerEmail,
			&o.ShippingAddress,
		}
	},
	read: inState(func(shop *orders.Shop, f *Facts) {
		record, _ := shop.Orders.Get(f.ID)
		f.Order = record.Order
	}),
}

var ledgerSource = source{
	part:    Gateway,
	query:   `SELECT order_id, cardinality(charge_keys), amount_cents, refunded_cents, held_cents FROM ledger`,
	columns: func(f *Facts) []any { return []any{&f.Charges, &f.ChargedCents, &f.RefundedCents, &f.HeldCents} },
	read: inState(func(ledger *gateway.Ledger, f *Facts) {
		a, _ := ledger.Accounts.Get(f.ID)
		f.Charges, f.ChargedCents, f.RefundedCents, f.HeldCents =
			len(a.ChargeKeys), a.AmountCents, a.RefundedCents, a.HeldCents
	}),
}

func paymentsSource(part string) source {
	return source{
		part:  part,
		query: `SELECT order_id, status, amount_cents, coalesce(reason, ''), confirmed FROM payments`,
		columns: func(f *Facts) []any {
			return []any{&f.Payment.Status, &f.Payment.AmountCents, &f.Payment.Reason, &f.Payment.WasConfirmed}
		},
		read: inState(func(books *billing.Books, f *Facts) { f.Payment, _ = books.Payments.Get(f.ID) }),
	}
}

var emailsSource = source{
	part: Mailer,
	query: `SELECT order_id, json_agg(json_build_object(
			'Kind', kind, 'To', recipient, 'Delivered', sent_at IS NOT NULL OR NOT to_send))
		FROM emails GROUP BY order_id`,
	columns: func(f *Facts) []any { return []any{postgres.AsJSON(&f.Emails)} },
	read: inState(func(mailbox *notifications.Mailbox, f *Facts) {
		for _, email := range mailbox.Emails.All() {
			if email.OrderID == f.ID {
				f.Emails = append(f.Emails, Email{email.Kind, email.To, !email.ToSend})
			}
		}
	}),
}
