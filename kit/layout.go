package kit

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync"

	"orderflow/shared/httpapi"
	"orderflow/shared/service"
)

// Layout is a System's services and fakes, as built for one Env. It is for the tools.
type Layout struct {
	service.Topology
	Fakes []service.Service
	// Tables lists all of theirs, the services' first.
	Tables []Tables

	// allNames lists the services and fakes of every style.
	allNames func() []string
}

// Build calls Services and Fakes. An empty namespace stands for the System's own.
func (s *System) Build(namespace string, env Env) Layout {
	env.Style = cmp.Or(env.Style, s.AllStyles()[0])
	env.Exchange = s.Exchange(namespace, env.Style)
	if env.Client == nil {
		env.Client = func(string) httpapi.Client { return httpapi.Client{} }
	}
	l := Layout{Exchange: env.Exchange, Services: s.Services(env)}
	l.allNames = sync.OnceValue(func() (names []string) {
		for _, style := range s.AllStyles() {
			names = append(names, s.Declared(style).Names()...)
		}
		slices.Sort(names)
		return slices.Compact(names)
	})
	if s.Fakes != nil {
		l.Fakes = s.Fakes(env)
	}
	for _, process := range l.Processes() {
		for _, declaration := range process.Tables() {
			l.Tables = append(l.Tables, Tables{process.Name, declaration})
		}
		for _, more := range s.Tables {
			if more.Service == process.Name && !slices.Contains(l.Tables, more) {
				l.Tables = append(l.Tables, more)
			}
		}
	}
	return l
}

// Declared is Build for reading the declarations only.
func (s *System) Declared(style Style) Layout { return s.Build("", Env{Style: style}) }

// Processes lists the services, then the fakes.
func (l Layout) Processes() []service.Service { return slices.Concat(l.Services, l.Fakes) }

// Names are those of the Processes.
func (l Layout) Names() (names []string) {
	for _, process := range l.Processes() {
		names = append(names, process.Name)
	}
	return names
}

// IsFake says whether a name is that of a fake.
func (l Layout) IsFake(name string) bool {
	return slices.ContainsFunc(l.Fakes, func(fake service.Service) bool { return fake.Name == name })
}

// Owner names the service or fake that lists a trigger, or returns "".
func (l Layout) Owner(trigger service.Trigger) string {
	same := func(t service.Trigger) bool {
		return t.Name == trigger.Name && t.Work(nil).Rule == trigger.Work(nil).Rule
	}
	for _, process := range l.Processes() {
		if slices.ContainsFunc(process.Triggers, same) {
			return process.Name
		}
	}
	return ""
}

// DefaultNamespace is the default of --namespace.
func (s *System) DefaultNamespace() string {
	first, _, _ := strings.Cut(cmp.Or(s.Namespace, s.Name), ".")
	return first
}

// Exchange names a style's exchange.
func (s *System) Exchange(namespace string, style Style) string {
	name := cmp.Or(namespace, s.DefaultNamespace())
	if _, rest, qualified := strings.Cut(s.Namespace, "."); qualified {
		name += "." + rest
	}
	if style != Choreography {
		name += "." + string(style)
	}
	return name
}

// Database names the database of a service or a fake in a local stack.
func (s *System) Database(namespace string, style Style, process string) string {
	return strings.ReplaceAll(s.Exchange(namespace, style)+"."+process, ".", "_")
}

// AllStyles is Styles, or Choreography alone if there are none.
func (s *System) AllStyles() []Style {
	if len(s.Styles) == 0 {
		return []Style{Choreography}
	}
	return s.Styles
}

// SubjectNoun is Noun, or "subject" if there is none or no System.
func (s *System) SubjectNoun() string {
	if s == nil || s.Noun == "" {
		return "subject"
	}
	return s.Noun
}

// ScenariosFor lists those that a tool runs.
func (s *System) ScenariosFor(tool Tool) (all []*Scenario) {
	for i, scenario := range s.Scenarios {
		if scenario.Only == 0 || scenario.Only&tool != 0 {
			all = append(all, &s.Scenarios[i])
		}
	}
	return all
}

// Scenario finds one that a tool runs, by its name.
func (s *System) Scenario(tool Tool, name string) (*Scenario, error) {
	var names []string
	for _, scenario := range s.ScenariosFor(tool) {
		if httpapi.Fold(scenario.Name) == httpapi.Fold(name) {
			return scenario, nil
		}
		names = append(names, scenario.Name)
	}
	return nil, httpapi.Refuse(http.StatusNotFound, "there is no scenario %q; choose from %s",
		name, strings.Join(names, ", "))
}

// Safeguard finds one by its name. It returns nil for an empty name.
func (s *System) Safeguard(name string) (*Safeguard, error) {
	var names []string
	for i, safeguard := range s.Safeguards {
		if httpapi.Fold(safeguard.Name) == httpapi.Fold(name) {
			return &s.Safeguards[i], nil
		}
		names = append(names, safeguard.Name)
	}
	if name == "" {
		return nil, nil
	}
	return nil, httpapi.Refuse(http.StatusNotFound, "there is no safeguard %q; the system has %q", name, names)
}
