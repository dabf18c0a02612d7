// Package service is how a service declares what it reacts to and emits. Queue bindings, diagrams and contracts are
// all derived from these values. Choose a constructor by what starts the work, and by how it is written:
//
//	                             any SQL, one transaction each    a pure function, batched
//	an event                     On                               Rule
//	an event, then a call out    Call(...).On                     Call(...).Rule
//	a request or a job           When, and Store.Transact         When(...).Rule
package service

import (
	"context"
	"io/fs"
	"iter"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/table"
	"orderflow/shared/work"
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
	// Watch, if set, is told of each handler's or rule's work that has committed, which keeps metrics out of the rules.
	Watch func(Input, Outcome)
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

// Tables lists each struct of tables that the service's rules take, once.
func (s Service) Tables() (all []*table.Declaration) {
	for _, rule := range s.rules() {
		if rule.Tables != nil && !slices.Contains(all, rule.Tables) {
			all = append(all, rule.Tables)
		}
	}
	return all
}

// rules yields the rules of the service's requests and handlers, with their names.
func (s Service) rules() iter.Seq2[string, *work.Rule] {
	return func(yield func(string, *work.Rule) bool) {
		for _, trigger := range s.Triggers {
			if trigger.rule != nil && !yield(trigger.Name, trigger.rule) {
				return
			}
		}
		for _, handler := range s.Handlers {
			if handler.Rule != nil && !yield(handler.Name, handler.Rule) {
				return
			}
		}
	}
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
