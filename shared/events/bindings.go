package events

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Bindings says which queues receive which types of event from one exchange.
type Bindings struct {
	Exchange string
	Queues   []Queue
}

// Queue is one subscriber's queue.
type Queue struct {
	Name  string
	Types []string
}

// Bindings returns b, so that it can be passed wherever a service.Topology can.
func (b Bindings) Bindings() Bindings { return b }

// Reached lists the queues that a topic reaches. A topic is an event type, or the name of the one queue that a retry
// returns to.
func (b Bindings) Reached(topic string) (reached []Queue) {
	for _, queue := range b.Queues {
		if queue.Name == topic || slices.Contains(queue.Types, topic) {
			reached = append(reached, queue)
		}
	}
	return reached
}

// WireNameRule is what IsWireName demands, for an error's text.
const WireNameRule = "from 1 to 200 printable characters (255 bytes), with no space, * or #"

// IsWireName says whether a name can be a routing key, in which * and # would be wildcards.
func IsWireName(name string) bool {
	return CheckLine("", name, 200) == nil && len(name) <= 255 &&
		!strings.ContainsFunc(name, func(r rune) bool { return r == '*' || r == '#' || unicode.IsSpace(r) })
}

// maxQueueName leaves room for the virtual host's name, which RabbitMQ adds to a quorum queue's.
const maxQueueName = 240

// Check refuses the names that a broker would refuse, or would take for something else.
func (b Bindings) Check() (err error) {
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			err = errors.Join(err, fmt.Errorf(format, args...))
		}
	}
	refuse(!IsWireName(b.Exchange), "the Exchange must have %s", WireNameRule)
	refuse(strings.HasPrefix(b.Exchange+".", "amq."), `RabbitMQ reserves names that begin with "amq."`)
	for _, queue := range b.Queues {
		refuse(queue.Name == "", "each queue needs a Name")
		refuse(len(queue.Name) > maxQueueName, "the queue's name %s is longer than %d bytes", queue.Name, maxQueueName)
		for _, eventType := range queue.Types {
			refuse(!IsWireName(eventType), "the type %q must have %s", eventType, WireNameRule)
		}
	}
	return err
}
