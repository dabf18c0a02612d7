package service

import (
	"context"
	"reflect"

	"orderflow/shared/events"
)

// Input is what a rule takes: an event or a request.
type Input interface{ Subject() string }

// Answer is what a call to the outside returned. It is nil if no call was needed.
type Answer any

// Rules is a handler's or a request's pure logic, with its types erased.
type Rules struct {
	StateType reflect.Type
	NewState  func() State
	// NeedsCall and Call are set only for a handler that calls outside.
	NeedsCall func(State, Input) bool
	Call      func(context.Context, Input) (Answer, error)

	decide func(State, Input, Answer) Outcome
}

// pointerTo is the type of a State, from which a new one can be made.
type pointerTo[T any] interface {
	*T
	State
}

func rulesOf[T any, S pointerTo[T], I Input](decide func(S, I, Answer) Outcome) *Rules {
	return &Rules{
		StateType: reflect.TypeFor[T](),
		NewState:  func() State { return S(new(T)) },
		decide: func(state State, input Input, answer Answer) Outcome {
			return decide(state.(S), input.(I), answer)
		},
	}
}

// Rule declares a handler that is a pure function of some rows and an event. Since it cannot touch the
// database, the messages that are waiting can share one transaction.
func Rule[T any, S pointerTo[T], E events.Event](name string, rule func(S, E) Outcome, emits ...events.Event) Handler {
	h := declare[E](name, emits)
	h.Rules = rulesOf(func(state S, event E, _ Answer) Outcome { return rule(state, event) })
	return h
}

// Calling declares a Rule that needs an answer from outside, in three parts: needed looks at the rows,
// call runs with no transaction open, and rule gets the rows as they are by then, and the answer. That
// is A's zero value if no call was needed. Every copy of an event gets as far as call.
func Calling[T any, S pointerTo[T], E events.Event, A any](
	name string, needed func(S, E) bool, call func(context.Context, E) (A, error), rule func(S, E, A) Outcome,
	emits ...events.Event,
) Handler {
	h := declare[E](name, emits)
	h.Rules = rulesOf(func(state S, event E, given Answer) Outcome {
		answer, _ := given.(A)
		return rule(state, event, answer)
	})
	h.Rules.NeedsCall = func(state State, event Input) bool { return needed(state.(S), event.(E)) }
	h.Rules.Call = func(ctx context.Context, event Input) (Answer, error) { return call(ctx, event.(E)) }
	return h
}

// Request is a rule that a caller begins, and that answers with an A. List its Trigger in the Service.
type Request[I Input, A any] struct{ Trigger }

// asked is a request's input, with the place for its answer.
type asked[A any] struct{ answer *A }

// OnRequest declares a Request.
func OnRequest[T any, S pointerTo[T], I Input, A any](
	name string, rule func(S, I) (A, Outcome), emits ...events.Event,
) Request[I, A] {
	return Request[I, A]{Trigger{Name: name, Emits: emits, Rules: rulesOf(func(state S, input I, to Answer) Outcome {
		answer, outcome := rule(state, input)
		if caller, waits := to.(asked[A]); waits {
			*caller.answer = answer
		}
		return outcome
	})}}
}

// Do commits the request, and returns the rule's answer or its refusal. Any other error is as for Store.Transact.
func (r Request[I, A]) Do(ctx context.Context, store Committer, input I) (none A, _ error) {
	work, answer := r.Work(input), new(A)
	work.answer = asked[A]{answer}
	if err := store.Commit(ctx, work); err != nil {
		return none, err
	}
	return *answer, work.Outcome.Refusal
}
