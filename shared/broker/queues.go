package broker

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ThreeDotsLabs/watermill"
	watermillamqp "github.com/ThreeDotsLabs/watermill-amqp/v2/pkg/amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"orderflow/shared/events"
	"orderflow/shared/failure"
)

// unusable is a queue that the broker has, but that we cannot use. It holds up only its own messages.
type unusable struct{ error }

const (
	// Leaderless is in the error about a queue that exists and gives no answer. A quorum queue whose node
	// dies just after its declaration comes back so, and stays so.
	Leaderless = "does not answer, as if it had no leader"
	// Election is the Erlang that repairs it, for `rabbitmqctl eval`.
	Election = `[catch ra:trigger_election(amqqueue:get_pid(Q)) || Q <- rabbit_amqqueue:list_by_type(quorum)].`
)

func leaderless(queue string) error {
	return fmt.Errorf(
		"the queue %s %s. If most of its nodes are up, `rabbitmqctl eval '%s'` repairs it, and loses nothing", queue,
		Leaderless, Election)
}

// memberless is the other end of such a queue: its node died before it had written the queue's files.
func memberless(queue string) error {
	return fmt.Errorf("the broker has the queue %s, but no process for it. If that lasts while all its nodes are up, "+
		"delete it with `rabbitmqctl delete_queue %[1]s`, and run `orderflow republish` if it held messages", queue)
}

// declare makes the exchange, and one subscriber's queue and bindings.
func (b *Broker) declare(s *session, subscriber events.Queue) error {
	config := watermillamqp.Config{
		Exchange: watermillamqp.ExchangeConfig{Type: amqp.ExchangeTopic, Durable: true},
		Queue: watermillamqp.QueueConfig{Durable: true, Arguments: amqp.Table{
			amqp.QueueTypeArg: amqp.QueueTypeQuorum,
			// RabbitMQ 4 drops a message after 20 deliveries, and -1 means zero on 3.x.
			"x-delivery-limit": int32(1_000_000_000),
		}},
	}
	var builder watermillamqp.DefaultTopologyBuilder
	queue := subscriber.Name
	err := s.aside(func(channel *amqp.Channel) error {
		for _, eventType := range subscriber.Types {
			config.QueueBind.GenerateRoutingKey = func(string) string { return eventType }
			if err := builder.BuildTopology(channel, queue, b.bindings.Exchange, config,
				watermill.NopLogger{}); err != nil {
				return err
			}
		}
		return nil
	})
	if refusal, ok := errors.AsType[*amqp.Error](err); ok && refusal.Recover {
		return unusable{fmt.Errorf("the broker refuses to declare the queue %s (%s). Fix that; if it has other "+
			"arguments, delete it with `rabbitmqctl delete_queue %[1]s`, "+
			"and run `orderflow republish` if it held messages",
			queue, refusal.Reason)}
	} else if err != nil {
		return failure.AsOutage(fmt.Errorf("declaring %s: %w", queue, err))
	}
	return nil
}

// declareAll is for publishers: the broker confirms a message that no queue takes, so a service that has
// never run would miss it. It returns why any queue is unusable, by name.
func (b *Broker) declareAll(s *session) (map[string]error, error) {
	refused := map[string]error{}
	for _, subscriber := range b.bindings.Queues {
		err := b.declare(s, subscriber)
		if _, alone := errors.AsType[unusable](err); alone {
			refused[subscriber.Name] = err
		} else if err != nil {
			return nil, err
		}
	}
	return refused, nil
}

// unbindRetired stops the types that the service no longer handles from reaching its queue.
func (b *Broker) unbindRetired(s *session, queue string) error {
	return s.aside(func(channel *amqp.Channel) (err error) {
		for _, eventType := range b.retired {
			err = errors.Join(err, channel.QueueUnbind(queue, eventType, b.bindings.Exchange, nil))
		}
		return err
	})
}

// Depths returns how many messages wait in each queue, by its service: its name less the exchange's.
// Messages that a consumer has been handed are not among them.
func (b *Broker) Depths(context.Context) (map[string]int64, error) {
	s, err := b.connect()
	if err != nil {
		return nil, err
	}
	defer s.close()
	depths := map[string]int64{}
	for _, subscriber := range b.bindings.Queues {
		err := s.aside(func(channel *amqp.Channel) error {
			queue, err := channel.QueueDeclarePassive(subscriber.Name, true, false, false, false, nil)
			depths[strings.TrimPrefix(subscriber.Name, b.bindings.Exchange+".")] = int64(queue.Messages)
			return err
		})
		if refusal, ok := errors.AsType[*amqp.Error](err); err != nil && (!ok || !refusal.Recover) {
			return nil, failure.AsOutage(err)
		}
	}
	return depths, nil
}
