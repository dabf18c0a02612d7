package service

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lib/pq"

	"orderflow/shared/postgres"
)

// These methods are how a State's Lock and Save run their SQL. In each statement $1 is an array of
// keys, and fields lists where in a V the columns after the key are.

// Lock reads and locks the rows that have these keys. The query returns the key first, and ends in
// ORDER BY the key, so that two replicas cannot deadlock, and FOR UPDATE. args are its parameters from $2.
func (r *Rows[K, V]) Lock(
	ctx context.Context, tx Querier, keys []K, fields func(*V) []any, query string, args ...any,
) error {
	unlocked, locks := strings.CutSuffix(query, "FOR UPDATE")
	if !locks {
		return errors.New("the query of Rows.Lock must end in FOR UPDATE; rows that no rule changes take Rows.Read")
	}
	if r.access == peeking {
		query = unlocked
	}
	return r.load(ctx, tx, keys, fields, query, args, false)
}

// Read is Lock with no lock, for rows that the rules only look at.
func (r *Rows[K, V]) Read(ctx context.Context, tx Querier, keys []K, fields func(*V) []any, query string) error {
	return r.load(ctx, tx, keys, fields, query, nil, true)
}

// keyed is a row with its key.
type keyed[K ~string, V any] struct {
	key K
	*row[V]
}

func (r *Rows[K, V]) load(
	ctx context.Context, tx Querier, keys []K, fields func(*V) []any, query string, args []any, readOnly bool,
) error {
	if len(keys) == 0 {
		return nil
	}
	var asked pq.StringArray
	for _, key := range keys {
		if r.rows[key] == nil {
			r.add(key).readOnly = readOnly
			asked = append(asked, string(key))
		}
	}
	found, err := postgres.All(ctx, tx, func(k *keyed[K, V]) []any {
		k.row = &row[V]{exists: true, stored: true, readOnly: readOnly}
		return append([]any{&k.key}, fields(&k.value)...)
	}, query, append([]any{asked}, args...)...)
	for _, k := range found {
		r.rows[k.key] = k.row
	}
	return err
}

// Insert writes the rows that Lock did not find. A row that does not exist cannot be locked, so two
// replicas may both get here with one key. The second INSERT then fails, and its rules run again on the first's row.
func (r *Rows[K, V]) Insert(ctx context.Context, tx Querier, fields func(*V) []any, statement string) error {
	if strings.Contains(statement, "ON CONFLICT") {
		return errors.New(
			"the statement of Rows.Insert must fail on a conflict, or it loses another replica's decision")
	}
	return r.write(ctx, tx, fields, statement, false)
}

// Update writes the changes to rows that Lock found.
func (r *Rows[K, V]) Update(ctx context.Context, tx Querier, fields func(*V) []any, statement string) error {
	return r.write(ctx, tx, fields, statement, true)
}

func (r *Rows[K, V]) write(
	ctx context.Context, tx Querier, fields func(*V) []any, statement string, stored bool,
) error {
	var due []keyed[K, V]
	for _, key := range slices.Sorted(maps.Keys(r.rows)) {
		if found := r.rows[key]; found.changed && found.stored == stored {
			found.saved = true
			due = append(due, keyed[K, V]{key, found})
		}
	}
	if len(due) == 0 {
		return nil
	}
	columns := postgres.Arrays(due,
		func(k *keyed[K, V]) []any { return append([]any{string(k.key)}, fields(&k.value)...) })
	written, err := postgres.Changed(tx.ExecContext(ctx, statement, columns...))
	if err == nil && written != int64(len(due)) {
		err = fmt.Errorf("a statement that was to save %d rows wrote %d", len(due), written)
	}
	return err
}
