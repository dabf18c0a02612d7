// Package service is the vocabulary in which a service declares what it reacts to and emits.
// Queue bindings, diagrams and contracts are all derived from these values.
//
// There are two kinds of handler. A plain one (plain.go) runs any SQL in a transaction of its own. A rule
// (rule.go) is a pure function, so the messages that are waiting for one can share a transaction.
package service

import (
	"context"
	"io/fs"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

// Service is everything that one service does.
type Service struct {
	Name string
	// Purpose says in a few words what it is for, for diagrams.
	Purpose string
	// Calls names the outside systems that it depends on, for diagrams.
	Calls []string
	// Migrations holds goose files in a folder named "migrations".
	Migrations fs.FS
	// Handlers react to events, one handler for each type.
	Handlers []Handler
	// Triggers are the other ways in which the service comes to emit: requests and jobs.
	Triggers []Trigger
	Routes   func(*httpapi.Server, Store)
	Jobs     []Job
	Gauges   []Gauge
	// Metrics are served beside the runner's own.
	Metrics []prometheus.Collector
	// Watch, if set, hears of all work that has committed, which keeps metrics out of the rules.
	Watch func(*Work)
}

// Trigger declares what a request or a job may emit.
type Trigger struct {
	Name  string
	Emits []events.Event
	// Rules is set for a Request, and nil for work that goes through Store.Transact.
	Rules *Rules
}

// When declares a Trigger for plain work.
func When(name string, emits ...events.Event) Trigger { return Trigger{Name: name, Emits: emits} }

// Work is a Request's rule for one input.
func (t Trigger) Work(input Input) *Work {
	return &Work{Name: t.Name, Emits: t.Emits, Rules: t.Rules, Input: input}
}

// Job is work that every replica repeats on a timer.
type Job struct {
	Name  string
	Every time.Duration
	Run   func(context.Context, Store) error
}

// Gauge is a number that monitoring reads from the service's database with Query.
type Gauge struct{ Name, Help, Query string }

// HandlerFor finds the handler of an event type.
func (s Service) HandlerFor(eventType string) (Handler, bool) {
	for _, handler := range s.Handlers {
		if handler.Consumes.Type() == eventType {
			return handler, true
		}
	}
	return Handler{}, false
}

// AllRules lists the rules of the service's requests and handlers.
func (s Service) AllRules() (all []*Rules) {
	for _, trigger := range s.Triggers {
		all = append(all, trigger.Rules)
	}
	for _, handler := range s.Handlers {
		all = append(all, handler.Rules)
	}
	return slices.DeleteFunc(all, func(rules *Rules) bool { return rules == nil })
}

// Emits lists each type of event that the service may emit, once.
func (s Service) Emits() []events.Event {
	var all []events.Event
	for _, trigger := range s.Triggers {
		all = append(all, trigger.Emits...)
	}
	for _, handler := range s.Handlers {
		all = append(all, handler.Emits...)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(event events.Event) bool {
		repeat := seen[event.Type()]
		seen[event.Type()] = true
		return repeat
	})
}
