package service

import (
	"context"
	"fmt"
	"runtime"

	"orderflow/shared/events"
)

// Handler reacts to one type of event. On, OnCalling, Rule and Calling make one.
type Handler struct {
	// Name is what traces and metrics call it. It can be changed at any time.
	Name     string
	Consumes events.Event
	Emits    []events.Event
	// Source is the file and line of the declaration.
	Source string
	// Decode returns the event as the handler's logic takes it.
	Decode func(events.Received) (events.Event, error)
	// Rules is nil for a plain handler.
	Rules *Rules
	// AfterCommit, if set, runs with no transaction open once the event is committed, and again for each
	// copy. If it fails, the message is tried again.
	AfterCommit func(context.Context, Store, events.Event) error

	plain func(context.Context, Querier, events.Head, events.Event) (Step, error)
}

func declare[E events.Event](name string, emits []events.Event) Handler {
	return Handler{
		Name:     name,
		Consumes: *new(E),
		Emits:    emits,
		Source:   declaredAt(),
		Decode:   func(envelope events.Received) (events.Event, error) { return events.DataOf[E](envelope) },
	}
}

func declaredAt() string {
	_, file, line, _ := runtime.Caller(3) // past declare, and the function that called it
	return fmt.Sprintf("%s:%d", file, line)
}

// BegunBy returns the same handler for another type of message, such as a coordinator's command in
// place of an event. as converts that to the type that the handler was written for.
func BegunBy[M, E events.Event](h Handler, as func(M) E) Handler {
	begun := declare[M](h.Name, h.Emits)
	if _, fits := h.Consumes.(E); !fits {
		panic(fmt.Sprintf("%s: %s takes %T, not %T", begun.Source, h.Name, h.Consumes, *new(E)))
	}
	h.Consumes, h.Source = begun.Consumes, begun.Source
	h.Decode = func(envelope events.Received) (events.Event, error) {
		message, err := events.DataOf[M](envelope)
		return as(message), err
	}
	return h
}

// Prepare does what comes before the transaction, which is any call to the outside, and returns the
// work to commit. event is what Decode returned.
func (h Handler) Prepare(ctx context.Context, store Store, head events.Head, event events.Event) (*Work, error) {
	work := h.Work(event, nil)
	work.Cause = &head
	if h.Rules == nil {
		step, err := h.plain(ctx, store, head, event)
		work.step = step
		return work, err
	}
	if h.Rules.Call == nil {
		return work, nil
	}
	state, err := store.Peek(ctx, h.Rules, event)
	if err == nil && h.Rules.NeedsCall(state, event) {
		work.answer, err = h.Rules.Call(ctx, event)
	}
	return work, err
}

// Work is the handler's rule for one event, with the answer of its call if it made one.
func (h Handler) Work(event events.Event, answer Answer) *Work {
	return &Work{Name: h.Name, Emits: h.Emits, Rules: h.Rules, Input: event, answer: answer}
}
