package work

import (
	"context"
	"sync"

	"orderflow/shared/failure"
	"orderflow/shared/postgres"
	"orderflow/shared/table"
)

// Tables runs batches of rules on one database. All rules of a batch take the same struct of tables. The zero value
// is ready to use.
type Tables struct{ db table.Database }

// Lock returns the rows that a batch needs. For plain work it returns nil.
func (t *Tables) Lock(ctx context.Context, tx postgres.Querier, batch []*Work) (_ *table.State, err error) {
	if len(batch) == 0 || batch[0].Rule == nil {
		return nil, nil
	}
	defer failure.Recover(&err) // the functions that name the keys are the service's
	accesses := make([]table.Access, len(batch))
	for i, w := range batch {
		accesses[i] = w.Rule.Access(w.Input)
	}
	state, err := t.db.Lock(ctx, tx, batch[0].Rule.Tables, accesses)
	if err != nil && len(batch) == 1 {
		err = batch[0].blame(err)
	}
	return state, err
}

// Save writes what the rules have changed in a state that Lock returned.
func (t *Tables) Save(ctx context.Context, tx postgres.Querier, state *table.State) error {
	if state == nil {
		return nil
	}
	return t.db.Save(ctx, tx, state)
}

// Run is Lock, Apply and Save, for a caller that has no inbox and publishes the outcomes' events itself.
func (t *Tables) Run(ctx context.Context, tx postgres.Querier, batch ...*Work) error {
	state, err := t.Lock(ctx, tx, batch)
	for _, w := range batch {
		if err == nil {
			err = w.Apply(ctx, tx, state)
		}
	}
	if err != nil {
		return err
	}
	return t.Save(ctx, tx, state)
}

// PeekAlone returns a Peek that makes its own queries on db.
func (t *Tables) PeekAlone(db postgres.Querier) Peek {
	return func(ctx context.Context, rule *Rule, input Input) (*table.State, error) {
		return t.peek(ctx, db, rule.Tables, []table.Access{rule.Access(input)})
	}
}

// PeekInBatches returns a Peek whose callers share their queries, up to size at a time.
func (t *Tables) PeekInBatches(db postgres.Querier, size int) Peek {
	type peeking struct {
		access table.Access
		found  *table.State
	}
	var mu sync.Mutex
	batchers := map[*table.Declaration]*postgres.Batcher[*peeking]{}
	batcherOf := func(tables *table.Declaration) *postgres.Batcher[*peeking] {
		mu.Lock()
		defer mu.Unlock()
		if batchers[tables] == nil {
			batchers[tables] = postgres.NewBatcher(size, func(batch []*peeking) error {
				accesses := make([]table.Access, len(batch))
				for i, p := range batch {
					accesses[i] = p.access
				}
				state, err := t.peek(context.Background(), db, tables, accesses)
				for _, p := range batch {
					p.found = state
				}
				return err
			})
		}
		return batchers[tables]
	}
	return func(ctx context.Context, rule *Rule, input Input) (*table.State, error) {
		p := &peeking{access: rule.Access(input)}
		if err := batcherOf(rule.Tables).Do(ctx, p); err != nil {
			return nil, err
		}
		return p.found, nil
	}
}

func (t *Tables) peek(
	ctx context.Context, db postgres.Querier, tables *table.Declaration, accesses []table.Access,
) (_ *table.State, err error) {
	defer failure.Recover(&err)
	return t.db.Peek(ctx, db, tables, accesses)
}
