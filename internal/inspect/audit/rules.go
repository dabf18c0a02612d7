package audit

import (
	"context"
	"fmt"
	"slices"

	"orderflow/internal/inspect/client"
	"orderflow/services/billing"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/postgres"
)

// Kind is a way in which a guarantee can be broken.
type Kind string

// The kinds.
const (
	Stuck       Kind = "stuck"         // unfinished, with nothing pending, queued or dead
	WrongEmail  Kind = "wrong_email"   // an e-mail about something that did not happen
	WrongMoney  Kind = "wrong_money"   // the ledger does not match the status
	WrongGoods  Kind = "wrong_goods"   // the shipment does not match the status
	WrongStock  Kind = "wrong_stock"   // stock is not conserved
	NoSuchOrder Kind = "no_such_order" // an effect of an order that does not exist
	Repeated    Kind = "repeated"      // one event had its effect twice
	Unexpected  Kind = "unexpected"    // not the outcome that the caller had reason to expect
)

var guaranteeOf = map[Kind]int{
	Stuck: 1, WrongEmail: 1, Unexpected: 1,
	WrongMoney: 2, WrongGoods: 2, WrongStock: 2, NoSuchOrder: 2,
	Repeated: 3,
}

// emailsOwed lists the e-mails that a finished order must have.
func (f Facts) emailsOwed() []string {
	owed := []string{events.OrderCancelled{}.Type()}
	if f.Status == orders.Shipped {
		owed = []string{events.OrderShipped{}.Type()}
	}
	if f.Confirmed {
		owed = append(owed, events.PaymentConfirmed{}.Type())
	}
	return owed
}

// finished says that the order is final and has its e-mails.
func (f Facts) finished() bool {
	missing := func(kind string) bool { return !slices.Contains(f.Emails, kind) }
	return f.Status.Final() && !slices.ContainsFunc(f.emailsOwed(), missing)
}

// judge checks what must hold at once, however much is still in flight.
func (r *Report) judge(f Facts) {
	if f.Charges > 1 {
		r.Add(Repeated, f.ID, "charged %d times, %d cents in all", f.Charges, f.ChargedCents)
	}
	kept := f.ChargedCents - f.RefundedCents
	paid := f.Charges > 0 && kept == f.TotalCents && f.Payment == billing.Confirmed
	switch {
	case f.Status == orders.Shipped && f.Charges <= 1 && !paid:
		r.Add(WrongMoney, f.ID, "shipped for %d cents, but the gateway kept %d, and billing says %q",
			f.TotalCents, kept, f.Payment)
	case f.Status == orders.Cancelled && (kept != 0 || f.Payment == billing.Confirmed):
		r.Add(WrongMoney, f.ID, "cancelled, but the gateway kept %d cents, and billing says %q", kept, f.Payment)
	}
	if !f.Status.Final() {
		return
	}
	if f.Shipped != (f.Status == orders.Shipped) {
		r.Add(WrongGoods, f.ID, "%s, but fulfillment's record of a shipment is %t", f.Status, f.Shipped)
	}
	for _, kind := range f.Emails {
		if !slices.Contains(f.emailsOwed(), kind) {
			r.Add(WrongEmail, f.ID, "%s, but the customer was told %s", f.Status, kind)
		}
	}
}

// wrongShelves describes, from one snapshot, each shelf that has not lost exactly what was shipped from it.
func wrongShelves(ctx context.Context, system *client.System) ([]string, error) {
	wrong, err := postgres.All(ctx, system.DB("fulfillment"), postgres.Column[string], `
		SELECT format('%s: %s supplied, %s shipped, but %s available', sku, supplied, coalesce(shipped, 0), available)
		FROM stock FULL JOIN (
			SELECT sku, sum(quantity) AS shipped
			FROM decisions, json_to_recordset(contents -> 'items') AS item (sku text COLLATE "C", quantity bigint)
			GROUP BY sku
		) s USING (sku)
		WHERE available < 0 OR supplied - coalesce(shipped, 0) IS DISTINCT FROM available OR available IS NULL`)
	if err != nil && !client.NeverStarted(err) {
		return nil, fmt.Errorf("reading fulfillment: %w", err)
	}
	return wrong, nil
}
