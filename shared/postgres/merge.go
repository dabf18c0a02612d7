package postgres

import (
	"context"
	"fmt"

	"github.com/lib/pq"
)

// Statement is SQL for one key that can be merged with the same SQL for other keys, so that a
// whole group pays for one round trip. It is written for many: each parameter is an array with one
// element for each caller, and $1 holds the keys. Its rows, if any, begin with their key.
type Statement struct {
	db    Querier
	query string
	key   string
	args  []any

	columns []any
	found   bool
}

// Merger is a Querier that merges Statements.
type Merger interface {
	Merge(context.Context, *Statement) error
}

// Merged returns the Statement for one key, whose other parameters are args.
//
// Other steps run between a step's Statements, in the same transaction, so FOR UPDATE does not keep
// them out. Only events with one subject are kept apart. Change a row that several subjects or
// requests share, such as a shelf, in a single statement.
func Merged[Key ~string](db Querier, query string, key Key, args ...any) *Statement {
	return &Statement{db: db, query: query, key: string(key), args: append([]any{string(key)}, args...)}
}

// Run runs the statement, and says whether it returned a row for the key. That row's further columns go to columns.
func (s *Statement) Run(ctx context.Context, columns ...any) (found bool, err error) {
	s.columns = columns
	err = Merge(ctx, s.db, s)
	return err == nil && s.found, err
}

// Merge runs a statement through db if that is a Merger, and otherwise alone.
func Merge(ctx context.Context, db Querier, s *Statement) error {
	if merger, ok := db.(Merger); ok {
		return merger.Merge(ctx, s)
	}
	return RunMerged(ctx, db, []*Statement{s})
}

// RunMerged runs statements in as few round trips as their texts and keys allow.
func RunMerged(ctx context.Context, db Querier, statements []*Statement) error {
	for len(statements) > 0 {
		query, byKey := statements[0].query, make(map[string]*Statement, len(statements))
		parameters := make([][]any, len(statements[0].args))
		var later []*Statement
		for _, s := range statements {
			if s.query != query || byKey[s.key] != nil {
				later = append(later, s)
				continue
			}
			byKey[s.key], s.found = s, false
			for i, arg := range s.args {
				parameters[i] = append(parameters[i], arg)
			}
		}
		if err := runOnce(ctx, db, query, parameters, byKey); err != nil {
			return err
		}
		statements = later
	}
	return nil
}

func runOnce(ctx context.Context, db Querier, query string, parameters [][]any, byKey map[string]*Statement) error {
	arrays := make([]any, len(parameters))
	for i := range arrays {
		arrays[i] = pq.GenericArray{A: parameters[i]}
	}
	rows, err := db.QueryContext(ctx, query, arrays...)
	if err != nil {
		return err
	}
	defer rows.Close()
	var key string
	keyOnly := []any{&key}
	for columns, _ := rows.Columns(); len(keyOnly) < len(columns); { // the rows are open
		keyOnly = append(keyOnly, ignored{})
	}
	for rows.Next() {
		if err := rows.Scan(keyOnly...); err != nil {
			return err
		}
		s := byKey[key]
		if s == nil {
			return fmt.Errorf("a merged statement returned the key %q, which nobody asked for", key)
		}
		s.found = true
		if len(s.columns) > 0 {
			if err := rows.Scan(append([]any{ignored{}}, s.columns...)...); err != nil {
				return err
			}
		}
	}
	return rows.Err()
}

type ignored struct{}

func (ignored) Scan(any) error { return nil }
