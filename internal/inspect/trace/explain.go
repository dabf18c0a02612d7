package trace

import (
	"fmt"
	"slices"
	"strings"

	"orderflow/shared/events"
)

// meanings says what a service did, when it emitted an event.
var meanings = map[string]string{
	events.OrderCreated{}.Type():        "priced and stored the order",
	events.PaymentConfirmed{}.Type():    "charged the card",
	events.PaymentDeclined{}.Type():     "was told that the card is declined",
	events.OrderShipped{}.Type():        "took the items from stock and shipped them",
	events.CancelRequested{}.Type():     "marked the order as cancelling",
	events.FulfillmentRejected{}.Type(): "decided that the order will never ship",
	events.PaymentRefunded{}.Type():     "had the gateway refund the charge",
	events.PaymentVoided{}.Type():       "had the gateway bar any charge",
	events.OrderCancelled{}.Type():      "closed the order, since nothing is owed",
}

var compensations = []string{
	events.PaymentRefunded{}.Type(),
	events.PaymentVoided{}.Type(),
	events.CancelShipment{}.Type(),
	events.ReversePayment{}.Type(),
}

// Compensates says whether the transaction undoes an earlier one, or orders that.
func (h Hop) Compensates() bool {
	undoes := func(e *Event) bool { return slices.Contains(compensations, e.Type) }
	return h.Delivery != nil && slices.ContainsFunc(h.Delivery.Emitted, undoes)
}

// Explain tells what happened, in a sentence or two.
func (h Hop) Explain() string {
	d := h.Delivery
	switch {
	case d == nil && meanings[h.Event.Type] == "":
		return fmt.Sprintf("%s sent %s.", h.Event.Service, h.Event.Type)
	case d == nil:
		return fmt.Sprintf("%s %s, and wrote %s to its outbox in the same transaction.",
			h.Event.Service, meanings[h.Event.Type], h.Event.Type)
	case d.State == Pending:
		return fmt.Sprintf("%s will get %s once it has left the outbox of %s.",
			d.Service, h.Event.Type, h.Event.Service)
	case d.State == Queued:
		return fmt.Sprintf("%s is safe in the queue of %s, which has not committed it yet.", h.Event.Type, d.Service)
	case d.State == Retrying:
		return fmt.Sprintf("%s failed on %s and committed nothing. It will try again: %s.",
			d.Service, h.Event.Type, d.LastError)
	case d.State == Dead:
		return fmt.Sprintf("%s gave up on %s, which is now a dead letter: %s.", d.Service, h.Event.Type, d.LastError)
	}
	var did, wrote []string
	for _, emitted := range d.Emitted {
		meaning, known := meanings[emitted.Type]
		if !known {
			meaning = "chose the next step"
		}
		did, wrote = append(did, meaning), append(wrote, emitted.Type)
	}
	text := fmt.Sprintf(
		"%s heard %s and ran %s. Its inbox row and its own data committed together, and nothing follows from it.",
		d.Service, h.Event.Type, d.Handler)
	if did != nil {
		text = fmt.Sprintf(
			"%s heard %s and %s. Its inbox row, its own data and the outbox row for %s committed together.",
			d.Service, h.Event.Type, strings.Join(did, " and "), strings.Join(wrote, " and "))
	}
	if d.Retries > 0 {
		text += " It had failed before: " + d.LastError + "."
	}
	if d.Duplicates > 0 {
		text += " The event came again later, and the inbox dropped the copy."
	}
	return text
}
