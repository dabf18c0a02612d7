package notifications

import (
	"time"

	"orderflow/shared/events"
	"orderflow/shared/service"
)

// Mailbox is the rows that the rules see, keyed by an order's id and a kind. store.go locks and saves them.
type Mailbox struct {
	Emails service.Rows[string, Email]
}

// Email is one message to a customer. Kind is the type of the event that it tells of.
type Email struct {
	OrderID   events.OrderID `json:"order_id"`
	Kind      string         `json:"kind"`
	To        string         `json:"to"`
	Subject   string         `json:"subject"`
	Body      string         `json:"body"`
	CreatedAt time.Time      `json:"created_at"`
	SentAt    *time.Time     `json:"sent_at"`
	// ToSend is false if there was no mail server when it was written.
	ToSend bool `json:"to_send"`
}

func keyOf(event events.Event) string { return event.Subject() + " " + event.Type() }

// write makes the rule that stores one e-mail of a kind for each order.
func write[E events.Event](compose func(E) Email, toSend bool) func(*Mailbox, E) service.Outcome {
	return func(m *Mailbox, event E) service.Outcome {
		if earlier, written := m.Emails.Get(keyOf(event)); written {
			return service.Ignored("the e-mail “%s” was already written", earlier.Subject)
		}
		email := compose(event)
		email.OrderID, email.Kind, email.ToSend = events.OrderID(event.Subject()), event.Type(), toSend
		m.Emails.Put(keyOf(event), email)
		return service.Did("wrote the e-mail “%s”", email.Subject)
	}
}
