package kit

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/service"
)

// NamespaceRule is what a namespace must look like, since it becomes part of the names of databases.
const NamespaceRule = "a lower-case letter followed by up to 29 lower-case letters, digits or underscores"

// IsNamespace says whether text keeps to NamespaceRule.
var IsNamespace = regexp.MustCompile(`^[a-z][a-z0-9_]{0,29}$`).MatchString

// reserved are the names of the processes that a local stack runs beside the services.
var reserved = []string{"broker", "console", "epmd", "postgres", "temporal"}

// Check names the mistakes in a System. Every command and test calls it first.
func (s *System) Check() error {
	var p problems
	p.addIf(!IsNamespace(s.Name), "its Name must be %s", NamespaceRule)
	p.addIf(s.Services == nil, "it needs Services")
	p.addIf(s.Always == nil, "it needs Always, which says what must hold for each subject")
	p.addIf(s.Finished == nil, "it needs Finished, which says how a subject has ended")
	for _, lesson := range s.Lessons {
		safeguard, _ := s.Safeguard(lesson.Safeguard)
		p.addIf(safeguard == nil, "the lesson %q must name one of its Safeguards", lesson.Name)
	}
	if p == nil {
		for _, style := range s.AllStyles() {
			s.checkStyle(&p, style)
		}
	}
	if p == nil {
		return nil
	}
	return fmt.Errorf("the System %q is not valid:\n%w", s.Name, errors.Join(p...))
}

type problems []error

// addIf drops a repeat, since the styles share most of their mistakes.
func (p *problems) addIf(wrong bool, format string, args ...any) {
	if !wrong {
		return
	}
	added := fmt.Errorf(format, args...)
	if !slices.ContainsFunc(*p, func(known error) bool { return known.Error() == added.Error() }) {
		*p = append(*p, added)
	}
}

func (s *System) checkStyle(p *problems, style Style) {
	var clients []string
	l := s.Build("", Env{Style: style, Client: func(name string) httpapi.Client {
		clients = append(clients, name)
		return httpapi.Client{}
	}})
	for _, name := range clients {
		p.addIf(!l.IsFake(name), "Env.Client is asked for %q, which is not among the Fakes", name)
		p.addIf(l.IsFake(name) && !slices.ContainsFunc(l.Services, func(svc service.Service) bool {
			return slices.Contains(svc.Calls, name)
		}), "the service that calls %s must list it in its Calls, or serve would start it with no URL", name)
	}
	p.addIf(len(l.Services) == 0, "Services returns none")
	for _, svc := range l.Services {
		err := l.Check(svc)
		p.addIf(err != nil, "%w", err)
	}
	for _, fake := range l.Fakes {
		err := service.Topology{Exchange: l.Exchange, Services: []service.Service{fake}}.Check(fake)
		p.addIf(err != nil, "%w", err)
		p.addIf(len(fake.Handlers)+len(fake.Emits())+len(fake.Jobs) > 0,
			"the fake %s may only answer requests: it can have no handlers, events or jobs", fake.Name)
		_, clashes := l.Service(fake.Name)
		p.addIf(clashes, "%s names both a service and a fake", fake.Name)
	}
	for _, name := range l.Names() {
		p.addIf(slices.Contains(reserved, name), "no service can be named %s, since a stack has its own", name)
	}
	for _, tables := range s.Tables {
		p.addIf(len(s.Styles) == 0 && !slices.Contains(l.Tables, tables),
			"Tables names %q, which is no service", tables.Service)
	}
	for i := range s.Scenarios {
		s.checkScenario(p, l, i)
	}
}

func (s *System) checkScenario(p *problems, l Layout, i int) {
	scenario := &s.Scenarios[i]
	addIf := func(wrong bool, format string, args ...any) {
		p.addIf(wrong, "the scenario %q "+format, append([]any{scenario.Name}, args...)...)
	}
	addIf(events.CheckLine("", scenario.Name, 100) != nil, "needs a Name of one short line")
	addIf(slices.ContainsFunc(s.Scenarios[:i], func(other Scenario) bool {
		return other.Name == scenario.Name && (other.Only == 0 || scenario.Only == 0 || other.Only&scenario.Only != 0)
	}), "has the same name as another")
	addIf(scenario.Weight < 0, "has a negative Weight")
	if addIf(scenario.Run == nil, "needs Run"); scenario.Run == nil {
		return
	}
	run := scenario.Plan(NumberedIDs())
	addIf(len(run.Requests) == 0 || run.Requests[0].Kind != Do, "must begin with r.Do")
	for _, id := range run.Subjects {
		begins := func(r *Request) bool { return r.Kind == Do && r.Input.Subject() == id }
		addIf(!slices.ContainsFunc(run.Requests, begins),
			"needs an r.Do whose input has the id that the scenario was given as its Subject()")
	}
	for _, request := range run.Requests {
		name := request.Trigger.Name
		addIf(l.Owner(request.Trigger) == "" && request.Kind != Meanwhile,
			"makes the request %q, which no service lists in its Triggers", name)
		_, _, isRoute := request.Trigger.Route("")
		addIf(!isRoute && request.Send == nil && request.Kind != Meanwhile && scenario.Only != Verify,
			`cannot send the request %q: name it after its route, as in "POST /transfers", or set its Send`, name)
	}
}
