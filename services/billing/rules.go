package billing

import (
	"cmp"
	"errors"

	"orderflow/shared/events"
	"orderflow/shared/service"
)

// What each rule does, by the payment's status:
//
//	           charged                  reversed
//	(no row)   confirmed or declined    refunded or voided, as the gateway answers
//	confirmed  nothing                  refunded
//	any other  nothing                  says so again

// Books is the table that the rules work on.
type Books struct {
	Payments service.Rows[events.OrderID, Payment] `table:"payments" subject:"order_id" updated:"updated_at"`
}

// Payment is what became of one order's money.
type Payment struct {
	Status      Status        `db:"status"`
	AmountCents int64         `db:"amount_cents"`
	Reason      events.Reason `db:"reason,null"`
	// WasConfirmed says that payment.confirmed was emitted, whatever happened afterwards.
	WasConfirmed bool `db:"confirmed"`
}

func (p Payment) String() string {
	if p.Status == Declined || p.Status == Voided {
		return "payment " + string(p.Status)
	}
	return "payment " + string(p.Status) + ", " + events.Money(p.AmountCents)
}

func (b *Books) charged(e events.OrderCreated, answer Answer) service.Outcome {
	if earlier, decided := b.Payments.Get(e.OrderID); decided {
		return service.Ignored("the payment is already %s", earlier.Status)
	}
	switch answer.Status {
	case Confirmed:
		b.Payments.Put(e.OrderID, Payment{Status: Confirmed, AmountCents: answer.AmountCents, WasConfirmed: true})
		return service.Did("payment: none → confirmed, %s", events.Money(answer.AmountCents)).
			Emit(events.PaymentConfirmed{Order: e.Order})
	case Declined:
		b.Payments.Put(e.OrderID, Payment{Status: Declined})
		return service.Did("payment: none → declined").Emit(events.PaymentDeclined{About: e.About})
	case Refunded, Voided: // the reversal got there first, and will report
		return service.Ignored("the gateway has already %s the payment", answer.Status)
	}
	return service.Refused(ErrNotAsked)
}

// needsReversal is true with no row too: a charge may be in flight, or have gone through with its reply lost.
func (b *Books) needsReversal(e events.FulfillmentRejected) bool {
	payment, decided := b.Payments.Get(e.OrderID)
	return !decided || payment.Status == Confirmed
}

func (b *Books) reversed(e events.FulfillmentRejected, answer Answer) service.Outcome {
	payment, _ := b.Payments.Get(e.OrderID)
	if !b.needsReversal(e) {
		return service.Ignored("the payment is already %s", payment.Status).Emit(payment.report(e.OrderID))
	}
	if answer.Status == "" {
		return service.Refused(ErrNotAsked)
	}
	was := cmp.Or(payment.Status, "none")
	payment.Status, payment.AmountCents, payment.Reason = answer.Status, answer.AmountCents, e.Reason
	b.Payments.Put(e.OrderID, payment)
	if payment.Status == Voided {
		return service.Undid("payment: %s → voided, so no charge can follow", was).Emit(payment.report(e.OrderID))
	}
	return service.Undid("payment: %s → refunded, %s", was, events.Money(payment.AmountCents)).
		Emit(payment.report(e.OrderID))
}

// report is the event that says that nothing is owed.
func (p Payment) report(id events.OrderID) events.Event {
	switch p.Status {
	case Refunded:
		return events.PaymentRefunded{Cancellation: events.Cancel(id, p.Reason), AmountCents: p.AmountCents}
	case Voided:
		return events.PaymentVoided{Cancellation: events.Cancel(id, p.Reason)}
	}
	return events.PaymentDeclined{OrderID: id}
}

// ErrNotAsked can follow a restore that removes the row between the call and the rule. The retry calls again.
var ErrNotAsked = errors.New("the rule needs the gateway's answer, but the gateway was not asked")
