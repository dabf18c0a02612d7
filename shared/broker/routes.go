package broker

import (
	"errors"
	"fmt"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"orderflow/shared/failure"
	"orderflow/shared/postgres"
)

// The broker reports no lost queue or binding while any other queue takes the message, so we look.

// A binding cannot be asked about, only restated, and that is a replicated write.
const rebindInterval = time.Second

// restateBindings does not wait: a missing queue closes the channel ahead of the publish.
func (c *confirming) restateBindings(topic string, queues []string) (err error) {
	if time.Since(c.boundAt[topic]) < rebindInterval {
		return nil
	}
	c.boundAt[topic] = time.Now()
	const noWait = true
	for _, queue := range queues {
		err = errors.Join(err, c.QueueBind(queue, topic, c.bindings.Exchange, noWait, nil))
	}
	return err
}

// newQueueCheck asks whether queues exist, once for all the messages that are waiting to know. It comes
// after their confirms, so no consumer waits for it.
func (c *confirming) newQueueCheck() *postgres.Batcher[[]string] {
	return postgres.NewBatcher(maxReturns, func(batch [][]string) error {
		return c.promptly(func() error {
			for _, queue := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(batch...)))) {
				if _, err := c.QueueDeclarePassive(queue, true, false, false, false, amqp.Table{}); err != nil {
					return failure.AsOutage(fmt.Errorf("checking %s: %w", queue, err))
				}
			}
			return nil
		})
	})
}
