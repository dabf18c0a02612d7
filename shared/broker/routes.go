package broker

import (
	"time"

	"orderflow/shared/service"
)

const (
	// Asking whether a queue exists is a read on the broker, done about once a batch.
	checkInterval = 5 * time.Millisecond
	// A binding cannot be asked about, only restated, and that is a replicated write.
	rebindInterval = time.Second
)

// route is when a topic's way to its queues was last made sure of.
type route struct{ checkedAt, boundAt time.Time }

// secureRoutes is needed because the broker reports no lost queue or binding while any other queue
// takes the message. Neither call waits: a missing queue closes the channel ahead of the publish.
func (c *confirming) secureRoutes(topic string, subscribers []service.Service) (err error) {
	last, now := c.routes[topic], time.Now()
	if now.Sub(last.checkedAt) < checkInterval {
		return nil
	}
	rebind := now.Sub(last.boundAt) >= rebindInterval
	if rebind {
		last.boundAt = now
	}
	c.routes[topic] = route{checkedAt: now, boundAt: last.boundAt}

	const durable, noWait = true, true
	for _, subscriber := range subscribers {
		queue := c.topology.Queue(subscriber.Name)
		if rebind {
			err = c.QueueBind(queue, topic, c.topology.Exchange, noWait, nil)
		} else {
			_, err = c.QueueDeclarePassive(queue, durable, false, false, noWait, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
