package broker

import (
	"context"
	"errors"
	"fmt"

	"github.com/ThreeDotsLabs/watermill"
	watermillamqp "github.com/ThreeDotsLabs/watermill-amqp/v2/pkg/amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"orderflow/shared/failure"
)

// declare makes the exchange and every subscriber's queue and bindings. Publishers do it too: the
// broker confirms a message that no queue takes, so a service that has never run would miss it.
func (b *Broker) declare(s *session) error {
	config := watermillamqp.Config{
		Exchange: watermillamqp.ExchangeConfig{Type: amqp.ExchangeTopic, Durable: true},
		Queue: watermillamqp.QueueConfig{Durable: true, Arguments: amqp.Table{
			amqp.QueueTypeArg: amqp.QueueTypeQuorum,
			// RabbitMQ 4 drops a message after 20 deliveries, and -1 means zero on 3.x.
			"x-delivery-limit": int32(1_000_000_000),
		}},
	}
	var builder watermillamqp.DefaultTopologyBuilder
	for _, subscriber := range b.topology.Services {
		for _, handler := range subscriber.Handlers {
			config.QueueBind.GenerateRoutingKey = func(string) string { return handler.Consumes.Type() }
			queue := b.topology.Queue(subscriber.Name)
			err := s.promptly(func() error {
				return builder.BuildTopology(s.Channel, queue, b.topology.Exchange, config, watermill.NopLogger{})
			})
			if err != nil {
				return failure.AsOutage(fmt.Errorf("declaring %s: %w", queue, err))
			}
		}
	}
	return nil
}

// Depths returns how many messages wait in each service's queue, by service. Messages that a
// consumer has been handed are not among them.
func (b *Broker) Depths(context.Context) (map[string]int64, error) {
	s, err := b.connect()
	if err != nil {
		return nil, err
	}
	defer s.close()
	depths := map[string]int64{}
	return depths, s.promptly(func() error {
		for _, subscriber := range b.topology.Services {
			queue, err := s.QueueDeclarePassive(b.topology.Queue(subscriber.Name), true, false, false, false, nil)
			if refusal, ok := errors.AsType[*amqp.Error](err); ok && refusal.Code == amqp.NotFound {
				s.Channel, err = s.connection.Channel() // not declared yet; asking closed the channel
			}
			if err != nil {
				return err
			}
			depths[subscriber.Name] = int64(queue.Messages)
		}
		return nil
	})
}
