package outbox

import (
	"github.com/ThreeDotsLabs/watermill/message"

	"orderflow/shared/failure"
)

// Patient fits any Watermill publisher to Forward. Such a publisher does not say whose fault an error
// is, so each is taken for "try later": the row waits, with growing delays, and never becomes a dead letter.
type Patient struct{ message.Publisher }

// Publish implements message.Publisher.
func (p Patient) Publish(topic string, messages ...*message.Message) error {
	if err := p.Publisher.Publish(topic, messages...); err != nil {
		return failure.AsLater(err, 0)
	}
	return nil
}
