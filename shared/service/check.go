package service

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"orderflow/shared/events"
)

// In a routing key, * and # would be wildcards.
var wireName = regexp.MustCompile(`^[^*#\s]{1,200}$`)

// Check refuses the mistakes in a topology that would otherwise show only as lost work.
func (t Topology) Check(running Service) error {
	problems := []error{running.check()}
	for i, s := range t.Services {
		if slices.ContainsFunc(t.Services[:i], func(earlier Service) bool { return earlier.Name == s.Name }) {
			problems = append(problems, fmt.Errorf("two services are named %q", s.Name))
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
	if !wireName.MatchString(t.Exchange) {
		problems = append(problems, errors.New("the topology needs an Exchange, with no space, * or # in its name"))
	}
	return errors.Join(problems...)
}

func (s Service) check() error {
	var problems []error
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			problems = append(problems, fmt.Errorf(s.Name+": "+format, args...))
		}
	}
	named := func(event events.Event) {
		refuse(!wireName.MatchString(event.Type()), "the type %q is empty, too long, or has a space, * or #",
			event.Type())
	}
	refuse(!wireName.MatchString(s.Name), "a service needs a Name, with no space, * or #")
	for i, h := range s.Handlers {
		if h.Rules == nil && h.plain == nil {
			return fmt.Errorf("%s: make each Handler with On, OnCalling, Rule or Calling", s.Name)
		}
		named(h.Consumes)
		refuse(h.Name == "", "the handler of %s needs a name", h.Consumes.Type())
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
