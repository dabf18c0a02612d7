// Package service is the vocabulary in which a service declares what it reacts to and emits.
// Queue bindings, diagrams and contracts are all derived from these values.
package service

import (
	"context"
	"io/fs"
	"slices"
	"time"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

// Service is everything that one service does.
type Service struct {
	Name string
	// Migrations holds goose files in a folder named "migrations".
	Migrations fs.FS
	// Handlers react to events, one handler for each type.
	Handlers []Handler
	// Triggers are the other ways in which the service comes to emit: requests and jobs.
	Triggers []Trigger
	Routes   func(*httpapi.Server, Store)
	Jobs     []Job
	Gauges   []Gauge
}

// Trigger declares what a request or a job may emit.
type Trigger struct {
	Name  string
	Emits []events.Event
}

// When declares a Trigger.
func When(name string, emits ...events.Event) Trigger { return Trigger{name, emits} }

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
