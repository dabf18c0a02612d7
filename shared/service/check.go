package service

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"orderflow/shared/events"
)

// maxQueueName leaves room for the virtual host's name, which RabbitMQ adds to a quorum queue's.
const maxQueueName = 240

const nameRule = "from 1 to 200 printable characters (255 bytes), with no space, * or #"

// fitsTheWire says whether a name can be a routing key, in which * and # would be wildcards.
func fitsTheWire(name string) bool {
	return events.CheckLine("", name, 200) == nil && len(name) <= 255 &&
		!strings.ContainsFunc(name, func(r rune) bool { return r == '*' || r == '#' || unicode.IsSpace(r) })
}

// Check refuses the mistakes in a topology that would otherwise show only as lost work.
func (t Topology) Check(running Service) error {
	problems := []error{running.check()}
	for i, s := range t.Services {
		if slices.ContainsFunc(t.Services[:i], func(earlier Service) bool { return earlier.Name == s.Name }) {
			problems = append(problems, fmt.Errorf("two services are named %q", s.Name))
		}
		if !fitsTheWire(s.Name) {
			problems = append(problems, fmt.Errorf("the service's Name %q must have %s", s.Name, nameRule))
		}
		if queue := t.Queue(s.Name); len(queue) > maxQueueName {
			problems = append(problems, fmt.Errorf("the queue's name %s is longer than %d bytes", queue, maxQueueName))
		} else if slices.ContainsFunc(running.Emits(), func(e events.Event) bool { return e.Type() == queue }) {
			problems = append(problems, fmt.Errorf("%s names both an event and the queue of %s", queue, s.Name))
		}
	}
	listed, ok := t.Service(running.Name)
	for _, h := range running.Handlers {
		if h.Consumes != nil {
			_, bound := listed.HandlerFor(h.Consumes.Type())
			ok = ok && bound
		}
	}
	if !ok {
		problems = append(
			problems,
			fmt.Errorf("the topology does not list %q with all its handlers, so no message would reach them",
				running.Name),
		)
	}
	if !fitsTheWire(t.Exchange) || strings.HasPrefix(t.Exchange+".", "amq.") {
		problems = append(problems,
			fmt.Errorf(`the topology's Exchange must have %s, and RabbitMQ reserves "amq."`, nameRule))
	}
	return errors.Join(problems...)
}

func (s Service) check() error {
	var problems []error
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			problems = append(problems, fmt.Errorf("%s: %s", s.Name, fmt.Sprintf(format, args...)))
		}
	}
	named := func(event events.Event) {
		refuse(!fitsTheWire(event.Type()), "the type %q must have %s", event.Type(), nameRule)
	}
	for i, h := range s.Handlers {
		if h.Rules == nil && h.plain == nil {
			return fmt.Errorf("%s: make each Handler with On, OnCalling, Rule or Calling", s.Name)
		}
		named(h.Consumes)
		refuse(events.CheckLine("", h.Name, 200) != nil, "the handler of %s needs a name of one line", h.Consumes.Type())
		first, twice := Service{Handlers: s.Handlers[:i]}.HandlerFor(h.Consumes.Type())
		refuse(twice, "%s and %s both handle %s, and only one would run", first.Name, h.Name, h.Consumes.Type())
	}
	for _, event := range s.Emits() {
		named(event)
	}
	for _, job := range s.Jobs {
		refuse(job.Run == nil || job.Every <= 0, "the job %q needs Run, and an Every longer than zero", job.Name)
	}
	for _, rules := range s.AllRules() {
		problems = append(problems, checkFields(rules.NewState()))
	}
	return errors.Join(problems...)
}
