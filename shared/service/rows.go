package service

import (
	"encoding/json/v2"
	"fmt"
	"iter"
	"maps"
	"slices"

	"orderflow/shared/events"
)

// Rows is a table as rules see it: a map that knows which keys were locked, and what was put. Its zero
// value is a whole, empty table, so a test needs no database.
type Rows[K ~string, V any] struct {
	rows   map[K]*row[V]
	access access
	puts   int
}

// access is where the rows come from.
type access int

const (
	inMemory access = iota
	locking
	peeking
)

type row[V any] struct {
	value V
	// exists is false for a key that was asked for and not found. stored says that the database has it.
	exists, stored    bool
	readOnly, changed bool
	saved             bool
}

// Get returns a row, and whether there is one.
func (r *Rows[K, V]) Get(key K) (value V, exists bool) {
	if found := r.find(key); found != nil {
		return found.value, found.exists
	}
	return value, false
}

// Put adds or replaces a row.
func (r *Rows[K, V]) Put(key K, value V) {
	found := r.find(key)
	if found == nil {
		found = r.add(key)
	}
	if found.readOnly {
		panic(fmt.Sprintf("a rule put %q, which its store read without a lock", key))
	}
	found.value, found.exists, found.changed = value, true, true
	r.puts++
}

// Find returns a row that matches, of those that were read or put.
func (r *Rows[K, V]) Find(matches func(*V) bool) (value V, exists bool) {
	for _, found := range r.rows {
		if found.exists && matches(&found.value) {
			return found.value, true
		}
	}
	return value, false
}

// All yields the rows that were read or put, in no order.
func (r *Rows[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for key, found := range r.rows {
			if found.exists && !yield(key, found.value) {
				return
			}
		}
	}
}

// find panics rather than call a row missing that nobody looked for. The step then fails, and commits nothing.
func (r *Rows[K, V]) find(key K) *row[V] {
	found := r.rows[key]
	if found == nil && r.access != inMemory {
		panic(fmt.Sprintf("a rule used %q, which its store's Lock did not ask for", key))
	}
	return found
}

func (r *Rows[K, V]) add(key K) *row[V] {
	if r.rows == nil {
		r.rows = map[K]*row[V]{}
	}
	r.rows[key] = &row[V]{}
	return r.rows[key]
}

func (r *Rows[K, V]) open(from access) { r.access = from }
func (r *Rows[K, V]) edits() int       { return r.puts }

func (r *Rows[K, V]) unsaved() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(r.rows)),
		func(w *row[V]) bool { return w.changed && !w.saved })
}

// MarshalJSON writes the rows as an object, which is how a state is copied and compared.
func (r *Rows[K, V]) MarshalJSON() ([]byte, error) {
	return json.Marshal(maps.Collect(r.All()), events.Format)
}

// UnmarshalJSON reads what MarshalJSON wrote, as a whole table.
func (r *Rows[K, V]) UnmarshalJSON(text []byte) error {
	var values map[K]V
	err := json.Unmarshal(text, &values, events.Format)
	*r = Rows[K, V]{}
	for key, value := range values {
		*r.add(key) = row[V]{value: value, exists: true}
	}
	return err
}
