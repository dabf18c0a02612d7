package service

import (
	"context"
	"fmt"
	"reflect"
	"runtime"

	"orderflow/shared/events"
	"orderflow/shared/work"
)

// Handler reacts to one type of event. On and Rule make one.
type Handler struct {
	work.Handler
	// AfterCommit, if set, runs with no transaction open once the event is committed, and again for each duplicate.
	// If it fails, the message is tried again.
	AfterCommit func(context.Context, Store, events.Event) error
}

// On declares a plain handler, which runs any SQL in a transaction of its own. emits lists the events that it may emit.
func On[E events.Event](name string, handle func(context.Context, *Tx, E) error, emits ...events.Event) Handler {
	return plain(declare[E](name, emits), func(ctx context.Context, tx *Tx, event E, _ struct{}) error {
		return handle(ctx, tx, event)
	})
}

// Rule declares a handler that is a pure function of an event and of S, a struct of Rows. Since it cannot touch the
// database, the messages that are waiting can share one transaction, and a test needs no database.
func Rule[S any, E events.Event](name string, rule func(*S, E) Outcome, emits ...events.Event) Handler {
	h := declare[E](name, emits)
	h.Rule = newRule(func(tables *S, event E, _ struct{}) Outcome { return rule(tables, event) })
	return h
}

// Calling is an outside call whose handler is still to be declared, with its method On or Rule.
type Calling[R any, E events.Event, A any] struct {
	call func(context.Context, R, E) (A, error)
}

// Call declares what a handler does before its transaction, such as calling a payment gateway. The handler then gets
// the answer. rows is for reading only: it is a Querier before a plain handler, and a rule's tables before a rule.
//
// The call runs before deduplication, and again after a crash, so what it calls must be idempotent.
func Call[R any, E events.Event, A any](call func(ctx context.Context, rows R, event E) (A, error)) Calling[R, E, A] {
	return Calling[R, E, A]{call}
}

// On is the function On, for a handler that also takes the call's answer.
func (c Calling[R, E, A]) On(
	name string, handle func(context.Context, *Tx, E, A) error, emits ...events.Event,
) Handler {
	h := plain(declare[E](name, emits), handle)
	if rows := reflect.TypeFor[R](); rows != reflect.TypeFor[Querier]() {
		h.Rule = &work.Rule{Mistake: fmt.Errorf("the call of a plain handler takes a service.Querier, not %s", rows)}
	}
	return c.before(h)
}

// Rule is the function Rule, for a rule that also takes the call's answer. It sees the rows as they are by then.
func (c Calling[R, E, A]) Rule(name string, rule func(R, E, A) Outcome, emits ...events.Event) Handler {
	h := declare[E](name, emits)
	h.Rule = newRule(rule)
	return c.before(h)
}

func (c Calling[R, E, A]) before(h Handler) Handler {
	h.Call = func(ctx context.Context, rows any, event events.Event) (work.Answer, error) {
		return c.call(ctx, rows.(R), event.(E))
	}
	return h
}

// BegunBy returns the same handler for another type of message, such as a coordinator's command in
// place of an event. as converts that to the type that the handler was written for.
func (h Handler) BegunBy[M, E events.Event](as func(M) E) Handler {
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

func declare[E events.Event](name string, emits []events.Event) Handler {
	_, file, line, _ := runtime.Caller(2) // past the function that called declare
	return Handler{
		Name:     name,
		Consumes: *new(E),
		Emits:    emits,
		Source:   fmt.Sprintf("%s:%d", file, line),
		Decode:   func(envelope events.Received) (events.Event, error) { return events.DataOf[E](envelope) },
	}
}

func plain[E events.Event, A any](h Handler, handle func(context.Context, *Tx, E, A) error) Handler {
	h.Plain = func(ctx context.Context, querier Querier, event events.Event, given work.Answer) (Outcome, error) {
		answer, _ := given.(A)
		tx := Tx{Querier: querier}
		err := handle(ctx, &tx, event.(E), answer)
		return tx.outcome, err
	}
	return h
}
