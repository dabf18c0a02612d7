package service

import (
	"cmp"
	"context"

	"orderflow/shared/events"
	"orderflow/shared/table"
	"orderflow/shared/work"
)

// Trigger is a way other than a message in which a service comes to emit: a request or a job. List it in the Service.
type Trigger struct {
	Name  string
	Emits []events.Event

	rule *work.Rule
}

// When declares what a request or a job may emit through Store.Transact. Its method Rule makes a rule of it instead.
func When(name string, emits ...events.Event) Trigger { return Trigger{Name: name, Emits: emits} }

// Transact is Store.Transact for a request about a subject. The step is recorded under the trigger's name, so the
// subject's trace shows it even if it emits nothing.
func (t Trigger) Transact(
	ctx context.Context, store Store, subject string, step func(context.Context, *Tx) error,
) error {
	if err := events.CheckSubject(subject); err != nil {
		return err
	}
	w := plainWork(step)
	w.Name, w.Input = t.Name, about(subject)
	return store.Commit(ctx, w)
}

type about string

func (a about) Subject() string { return string(a) }

// Request is a Trigger whose work is a rule that takes an I, and answers its caller with an A.
type Request[I Input, A any] struct{ Trigger }

// Rule makes the trigger a Request, whose work is a pure function as in the function Rule.
func (t Trigger) Rule[S any, I Input, A any](rule func(*S, I) (A, Outcome)) Request[I, A] {
	t.rule = newRule(func(tables *S, input I, caller *A) Outcome {
		answer, outcome := rule(tables, input)
		if caller != nil {
			*caller = answer
		}
		return outcome
	})
	return Request[I, A]{t}
}

// Work is for whatever runs the service. Its Rule is nil unless the trigger is a Request's.
func (t Trigger) Work(input Input) *work.Work {
	return &work.Work{Name: t.Name, Emits: t.Emits, Rule: t.rule, Input: input}
}

// Locks is Handler.Locks for a request.
func (r Request[I, A]) Locks[V any, S any, K comparable](keys func(*S, I) []K) Request[I, A] {
	r.rule = withLock[V](r.rule, keys)
	return r
}

// Do commits the request, and returns the rule's answer or its refusal. Any other error is as for Store.Transact.
func (r Request[I, A]) Do(ctx context.Context, store Store, input I) (none A, _ error) {
	w, answer := r.Work(input), new(A)
	w.Answer = answer
	if err := store.Commit(ctx, w); err != nil {
		return none, err
	}
	return *answer, w.Outcome.Refusal
}

// Try is Handler.Try for a request. A refusal is its error.
func (r Request[I, A]) Try[S any](tables *S, input I) (answer A, _ Outcome, _ error) {
	w := r.Work(input)
	w.Answer = &answer
	outcome, err := tryInMemory(context.Background(), w.Rule, tables,
		func(*table.State) (*work.Work, error) { return w, nil })
	return answer, outcome, cmp.Or(err, outcome.Refusal)
}
