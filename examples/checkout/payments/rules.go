package payments

import (
	"cmp"
	"fmt"

	"orderflow/examples/checkout/contract"
	"orderflow/services/billing"
	"orderflow/shared/events"
	"orderflow/shared/service"
)

// What each rule does, by the payment's status:
//
//	            held                      captured     voided
//	(no row)    authorized or declined    confirmed    voided
//	authorized  nothing                   confirmed    voided
//	any other   nothing                   nothing      says that nothing is held

func held(b *billing.Books, c contract.AuthorizePayment, answer billing.Answer) service.Outcome {
	if earlier, decided := b.Payments.Get(c.OrderID); decided {
		return service.Ignored("the payment is already %s", earlier.Status)
	}
	switch answer.Status {
	case Authorized:
		b.Payments.Put(c.OrderID, billing.Payment{Status: Authorized, AmountCents: answer.AmountCents})
		return service.Did("payment: none → authorized, %s", events.Money(answer.AmountCents)).
			Emit(contract.PaymentAuthorized{Order: c.Order})
	case billing.Declined:
		b.Payments.Put(c.OrderID, billing.Payment{Status: billing.Declined})
		return service.Did("payment: none → declined").Emit(events.PaymentDeclined{About: c.About})
	case "":
		return service.Refused(billing.ErrNotAsked)
	}
	return service.Ignored("the gateway has already %s the payment", answer.Status)
}

// open says that money is held, or may be: an authorization can be in flight, or its reply lost.
func open(b *billing.Books, id events.OrderID) bool {
	payment, decided := b.Payments.Get(id)
	return !decided || payment.Status == Authorized
}

func captured(b *billing.Books, c contract.CapturePayment, answer billing.Answer) service.Outcome {
	was, _ := b.Payments.Get(c.OrderID)
	switch {
	case !open(b, c.OrderID):
		return service.Ignored("the payment is already %s", was.Status)
	case answer.Status != billing.Confirmed:
		return service.Refused(fmt.Errorf("the gateway did not capture the payment: it is %q", answer.Status))
	}
	b.Payments.Put(c.OrderID,
		billing.Payment{Status: billing.Confirmed, AmountCents: answer.AmountCents, WasConfirmed: true})
	return service.Did("payment: %s → confirmed, %s", cmp.Or(was.Status, "none"), events.Money(answer.AmountCents)).
		Emit(events.PaymentConfirmed{Order: c.Order})
}

func voided(b *billing.Books, c contract.VoidPayment, answer billing.Answer) service.Outcome {
	was, _ := b.Payments.Get(c.OrderID)
	switch {
	case was.Status == billing.Confirmed:
		return service.Ignored("the payment has been captured, and there is no way back")
	case !open(b, c.OrderID):
		return service.Ignored("the payment is already %s", was.Status).Emit(events.PaymentVoided(c))
	case answer.Status == "":
		return service.Refused(billing.ErrNotAsked)
	}
	b.Payments.Put(c.OrderID, billing.Payment{Status: answer.Status, AmountCents: answer.AmountCents, Reason: c.Reason})
	return service.Undid("payment: %s → %s, so nothing is held", cmp.Or(was.Status, "none"), answer.Status).
		Emit(events.PaymentVoided(c))
}
