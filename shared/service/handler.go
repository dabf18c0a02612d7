package service

import (
	"context"
	"fmt"
	"runtime"

	"orderflow/shared/events"
)

// Handler reacts to one type of event.
type Handler struct {
	// Name is stored in the inbox: renaming a handler makes it forget what it has seen.
	Name     string
	Consumes events.Event
	Emits    []events.Event
	// Source is the file and line of the declaration.
	Source  string
	Decode  func(events.Received) (events.Event, error)
	Prepare Prepare[events.Event]
}

// Prepare runs with no transaction open, and returns the step to commit.
type Prepare[E events.Event] = func(context.Context, Querier, E) (Step, error)

// On declares a handler whose work is one transaction.
func On[E events.Event](name string, handle func(context.Context, *Tx, E) error, emits ...events.Event) Handler {
	return declare(name, emits, func(_ context.Context, _ Querier, event E) (Step, error) {
		return func(ctx context.Context, tx *Tx) error { return handle(ctx, tx, event) }, nil
	})
}

// OnCalling declares a handler that calls outside. prepare reads the state and makes the call; the
// step that it returns checks the state again and commits. prepare runs for every copy of an event,
// ahead of the deduplicator, so the call must be idempotent.
func OnCalling[E events.Event](name string, prepare Prepare[E], emits ...events.Event) Handler {
	return declare(name, emits, prepare)
}

type eventIDKey struct{}

// WithEventID returns the context in which an event is handled.
func WithEventID(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, eventIDKey{}, id)
}

// EventID returns the id of the event that is being handled.
func EventID(ctx context.Context) string {
	id, _ := ctx.Value(eventIDKey{}).(string)
	return id
}

func declare[E events.Event](name string, emits []events.Event, prepare Prepare[E]) Handler {
	_, file, line, _ := runtime.Caller(2)
	return Handler{
		Name:     name,
		Consumes: *new(E),
		Emits:    emits,
		Source:   fmt.Sprintf("%s:%d", file, line),
		Decode:   func(envelope events.Received) (events.Event, error) { return events.DataOf[E](envelope) },
		Prepare: func(ctx context.Context, db Querier, event events.Event) (Step, error) {
			return prepare(ctx, db, event.(E))
		},
	}
}
