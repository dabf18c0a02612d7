package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"orderflow/shared/events"
	"orderflow/shared/table"
	"orderflow/shared/work"
)

// Input is what a rule takes: an event or a request. Its subject says which rows the rule gets.
type Input = work.Input

// Rows is a table as rules see it. Declare it as a field of the struct that the rules take, and the runtime writes its
// SQL. docs/tables.md has all the tags.
//
//	type Books struct {
//		Payments service.Rows[events.OrderID, Payment] `table:"payments" subject:"order_id"`
//	}
//
//	type Payment struct {
//		Cents int64 `db:"amount_cents"`
//	}
//
// Its methods are:
//
//	Get(key K) (row V, exists bool)
//	GetBy(unique U) (key K, row V, exists bool)
//	Put(key K, row V)
//	Delete(key K)
type Rows[K comparable, V any] = table.Rows[K, V]

// AppendOnly is a table that rules only add to, with its method Append.
type AppendOnly[V any] = table.AppendOnly[V]

// newRule erases a rule's types. R is the pointer to its tables.
func newRule[R any, I Input, A any](decide func(R, I, A) Outcome) *work.Rule {
	rule := &work.Rule{InputType: reflect.TypeFor[I]()}
	rule.Decide = func(tables any, input Input, given work.Answer) Outcome {
		answer, _ := given.(A)
		return decide(tables.(R), input.(I), answer)
	}
	rule.Tables, rule.Mistake = table.Declare(reflect.TypeFor[R]())
	return rule
}

// Locks declares rows that a rule uses beside those of its input's subject. V names the table by the type of its rows.
// keys returns their keys, or values of a unique column, and may read the tables that are declared before that one.
//
//	service.Rule("ship", (*Warehouse).ship).Locks[Shelf](func(_ *Warehouse, e Paid) []string { return e.SKUs })
func (h Handler) Locks[V any, S any, I Input, K comparable](keys func(*S, I) []K) Handler {
	h.Rule = withLock[V](h.Rule, keys)
	return h
}

func withLock[V any, S any, I Input, K comparable](rule *work.Rule, keys func(*S, I) []K) *work.Rule {
	if rule == nil {
		return &work.Rule{Mistake: errors.New("only a rule can have Locks; a plain handler locks with its own SQL")}
	}
	extended := *rule
	lock, err := table.NewLock[V](keys)
	tables, _ := table.Declare(reflect.TypeFor[*S]()) // NewLock has the same error
	if err == nil && (tables != rule.Tables || reflect.TypeFor[I]() != rule.InputType) {
		err = fmt.Errorf("the function in Locks must take what the rule takes, but it is a %T", keys)
	}
	extended.Locks, extended.Mistake = slices.Concat(rule.Locks, []table.Lock{lock}), cmp.Or(rule.Mistake, err)
	return &extended
}

// Try runs a rule on tables in memory, as the runner would on PostgreSQL: first its Call, if it has one, and then the
// rule, with the same checks. It is for unit tests. After an error the tables are as they were.
func (h Handler) Try[S any](ctx context.Context, tables *S, event events.Event) (Outcome, error) {
	received, err := events.AsReceived(event)
	if err != nil {
		return Outcome{}, err
	}
	if event, err = h.Decode(received); err != nil {
		return Outcome{}, err
	}
	return tryInMemory(ctx, h.Rule, tables, func(state *table.State) (*work.Work, error) {
		peek := func(context.Context, *work.Rule, Input) (*table.State, error) { return state, nil }
		return h.Prepare(ctx, nil, peek, received.Head, event)
	})
}

func tryInMemory[S any](
	ctx context.Context, rule *work.Rule, tables *S, prepare func(*table.State) (*work.Work, error),
) (Outcome, error) {
	if rule == nil {
		return Outcome{}, errors.New("only a rule can be tried in memory; a plain handler needs a database")
	}
	if declared, _ := table.Declare(reflect.TypeFor[*S]()); rule.Mistake != nil || declared != rule.Tables {
		return Outcome{}, cmp.Or(rule.Mistake, fmt.Errorf("the rule takes %s, not %T", rule.Tables, *tables))
	}
	state := rule.Tables.Of(tables)
	draft := state.Clone()
	w, err := prepare(draft)
	if err == nil {
		err = w.Apply(ctx, nil, draft)
	}
	for _, event := range w.Outcome.Emitted {
		if invalid := events.Check(event); err == nil && invalid != nil {
			err = fmt.Errorf("%s emitted an invalid %s: %w", w.Name, event.Type(), invalid)
		}
	}
	if err == nil {
		state.Adopt(draft)
	}
	return w.Outcome, err
}
