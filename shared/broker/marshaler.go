package broker

import (
	"errors"

	watermillamqp "github.com/ThreeDotsLabs/watermill-amqp/v2/pkg/amqp"
	"github.com/ThreeDotsLabs/watermill/message"
	amqp "github.com/rabbitmq/amqp091-go"

	"orderflow/shared/events"
	"orderflow/shared/poison"
)

// cloudEvents puts the body on the wire as it is, with no Watermill header. Unlike the default
// marshaler it never refuses a delivery for its content: that would requeue it past all middleware.
type cloudEvents struct{}

var marshaler watermillamqp.Marshaler = cloudEvents{}

func (cloudEvents) Marshal(msg *message.Message) (amqp.Publishing, error) {
	return amqp.Publishing{ContentType: events.ContentType, DeliveryMode: amqp.Persistent, Body: msg.Payload}, nil
}

func (cloudEvents) Unmarshal(delivery amqp.Delivery) (*message.Message, error) {
	if delivery.Acknowledger == nil { // the zero value, read from a closed channel
		return nil, errors.New("the broker ended the subscription")
	}
	msg := message.NewMessage("", delivery.Body)
	if !delivery.Redelivered {
		poison.MarkFirstDelivery(msg)
	}
	return msg, nil
}
