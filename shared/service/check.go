package service

import (
	"errors"
	"fmt"
	"slices"

	"orderflow/shared/events"
	"orderflow/shared/table"
)

// Check refuses the mistakes in a topology that would otherwise show only as lost work.
func (t Topology) Check(running Service) error {
	problems := []error{running.check()}
	for i, s := range t.Services {
		if slices.ContainsFunc(t.Services[:i], func(earlier Service) bool { return earlier.Name == s.Name }) {
			problems = append(problems, fmt.Errorf("two services are named %q", s.Name))
		}
		if !events.IsWireName(s.Name) {
			problems = append(problems, fmt.Errorf("the service's Name %q must have %s", s.Name, events.WireNameRule))
		}
		queue := t.Queue(s.Name)
		if slices.ContainsFunc(running.Emits(), func(e events.Event) bool { return e.Type() == queue }) {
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
	return errors.Join(append(problems, t.Bindings().Check())...)
}

func (s Service) check() error {
	var problems []error
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			problems = append(problems, fmt.Errorf("%s: %s", s.Name, fmt.Sprintf(format, args...)))
		}
	}
	for i, h := range s.Handlers {
		if h.Rule == nil && h.Plain == nil {
			return fmt.Errorf("%s: make each Handler with On or Rule", s.Name)
		}
		refuse(events.CheckLine("", h.Name, 200) != nil,
			"the handler of %s needs a name of one line", h.Consumes.Type())
		first, twice := Service{Handlers: s.Handlers[:i]}.HandlerFor(h.Consumes.Type())
		refuse(twice, "%s and %s both handle %s, and only one would run", first.Name, h.Name, h.Consumes.Type())
	}
	for _, event := range s.Emits() {
		refuse(!events.IsWireName(event.Type()), "the type %q must have %s", event.Type(), events.WireNameRule)
	}
	for _, job := range s.Jobs {
		refuse(job.Run == nil || job.Every <= 0, "the job %q needs Run, and an Every longer than zero", job.Name)
	}
	locked := map[*table.Table]bool{}
	for name, rule := range s.rules() {
		refuse(rule.Mistake != nil, "%s: %v", name, rule.Mistake)
		for _, lock := range rule.Locks {
			locked[lock.Table] = true
		}
	}
	for _, declared := range s.Tables() {
		for _, t := range declared.Tables {
			refuse(t.NeedsLocks() && !locked[t], "no rule can reach the table %s. If its key is the event's subject, "+
				`write subject:"..." in its tag; otherwise give a rule Locks for it`, t.Name)
		}
	}
	return errors.Join(problems...)
}
