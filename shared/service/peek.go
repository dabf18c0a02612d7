package service

import (
	"context"
	"reflect"
	"sync"

	"orderflow/shared/failure"
	"orderflow/shared/postgres"
)

// Peek fills a new State as its Lock does, but takes no locks and needs no transaction.
func Peek(ctx context.Context, db Querier, state State, inputs ...Input) (err error) {
	defer failure.Recover(&err)
	for _, t := range tablesOf(state) {
		t.open(peeking)
	}
	return state.Lock(ctx, db, inputs)
}

// Peeker lets the handlers that are waiting to Peek share one query.
type Peeker struct {
	db   Querier
	size int

	mu     sync.Mutex
	groups map[reflect.Type]*postgres.Group[*peek]
}

type peek struct {
	input Input
	state State
}

// NewPeeker returns a Peeker that reads for up to size inputs at a time.
func NewPeeker(db Querier, size int) *Peeker {
	return &Peeker{db: db, size: size, groups: map[reflect.Type]*postgres.Group[*peek]{}}
}

// Peek implements that method of Store.
func (p *Peeker) Peek(ctx context.Context, rules *Rules, input Input) (State, error) {
	asked := &peek{input: input}
	if err := p.group(rules).Do(ctx, asked); err != nil {
		return nil, err
	}
	return asked.state, nil
}

func (p *Peeker) group(rules *Rules) *postgres.Group[*peek] {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.groups[rules.StateType] == nil {
		p.groups[rules.StateType] = postgres.NewGroup(p.size, func(group []*peek) error {
			state, inputs := rules.NewState(), make([]Input, len(group))
			for i, asked := range group {
				asked.state, inputs[i] = state, asked.input
			}
			return Peek(context.Background(), p.db, state, inputs...)
		})
	}
	return p.groups[rules.StateType]
}
