package postgres

import (
	"context"
	"database/sql"
	"iter"
)

// InStep runs steps on one transaction, taking turns: each goes as far as its next Statement, and
// those are then run merged. Only one step runs at any moment. They hold the same locks, so two
// that read and then write the same row must not be given together.
func InStep(ctx context.Context, tx *sql.Tx, steps []func(Querier) error) error {
	if len(steps) == 1 {
		return steps[0](tx)
	}
	var failed error
	running := make([]func() (*Statement, bool), len(steps))
	for i, step := range steps {
		next, abandon := iter.Pull(func(yield func(*Statement) bool) {
			if err := step(turn{tx, yield}); failed == nil {
				failed = err
			}
		})
		defer abandon()
		running[i] = next
	}
	for len(running) > 0 && failed == nil {
		var statements []*Statement
		unfinished := running[:0]
		for _, resume := range running {
			if statement, more := resume(); failed != nil {
				return failed
			} else if more {
				statements, unfinished = append(statements, statement), append(unfinished, resume)
			}
		}
		running, failed = unfinished, RunMerged(ctx, tx, statements)
	}
	return failed
}

type turn struct {
	*sql.Tx
	yield func(*Statement) bool
}

func (t turn) Merge(_ context.Context, s *Statement) error {
	if !t.yield(s) {
		return sql.ErrTxDone
	}
	return nil
}
