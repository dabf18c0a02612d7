package notifications

import (
	"time"

	"orderflow/shared/events"
	"orderflow/shared/service"
)

// Mailbox is the table that the rules work on. A rule gets all the e-mails of its order.
type Mailbox struct {
	Emails service.Rows[Key, Email] `table:"emails" subject:"order_id"`
}

// Key allows one e-mail of each kind for an order. Kind is the type of the event that it tells of.
type Key struct {
	OrderID events.OrderID `json:"order_id" db:"order_id"`
	Kind    string         `json:"kind"     db:"kind"`
}

// Email is one message to a customer.
type Email struct {
	Key
	To        string     `json:"to"         db:"recipient"`
	Subject   string     `json:"subject"    db:"subject"`
	Body      string     `json:"body"       db:"body"`
	CreatedAt time.Time  `json:"created_at" db:"created_at,readonly"`
	SentAt    *time.Time `json:"sent_at"    db:"sent_at,readonly"`
	// ToSend is false if there was no mail server when it was written.
	ToSend bool `json:"to_send" db:"to_send"`
}

func (e Email) String() string { return "“" + e.Subject + "”" }

func keyOf(event events.Event) Key { return Key{events.OrderID(event.Subject()), event.Type()} }

// write makes the rule that stores one e-mail of a kind for each order.
func write[E events.Event](compose func(E) Email, toSend bool) func(*Mailbox, E) service.Outcome {
	return func(m *Mailbox, event E) service.Outcome {
		if earlier, written := m.Emails.Get(keyOf(event)); written {
			return service.Ignored("the e-mail %s was already written", earlier)
		}
		email := compose(event)
		email.Key, email.ToSend = keyOf(event), toSend
		m.Emails.Put(email.Key, email)
		return service.Did("wrote the e-mail %s", email)
	}
}
