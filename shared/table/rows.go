// Package table stores the rows that rules work on. A service declares each table once, as a field of a struct, and
// this package writes the SQL, checks the declaration against the database, and lets tools read the rows. The same
// declaration works in memory, for tests and for verify.
//
// Services use it through service.Rows and service.AppendOnly. docs/tables.md describes the tags.
package table

import (
	"iter"
	"maps"
	"reflect"
	"slices"
)

// Rows is a table whose rows have a key K and a value V. Inside a rule it holds the rows that the rule has declared.
// Outside one, its zero value is a whole, empty table in memory.
//
// Rows are kept in the form that the database has. So Get returns a value of its own, and only Put changes a row.
type Rows[K comparable, V any] struct{ contents }

// Get returns a row, and whether there is one.
func (r *Rows[K, V]) Get(key K) (value V, exists bool) {
	found, exists := r.rows[r.reach(key)]
	if exists {
		r.decode(found, reflect.ValueOf(&value).Elem())
	}
	return value, exists
}

// GetBy returns the row that has this value in a column tagged unique. The value's type says which column that is.
func (r *Rows[K, V]) GetBy[U comparable](unique U) (key K, value V, exists bool) {
	r.bind()
	encoded, exists := r.findUnique(reflect.ValueOf(&unique).Elem())
	if exists {
		key = r.decodeKey(encoded)
		value, _ = r.Get(key)
	}
	return key, value, exists
}

// Put adds or replaces a row.
func (r *Rows[K, V]) Put(key K, value V) { r.put(r.reach(key), reflect.ValueOf(&value).Elem()) }

// Delete removes a row, if there is one.
func (r *Rows[K, V]) Delete(key K) { r.delete(r.reach(key)) }

// All yields the rows, for a test or a tool. A rule cannot list them, since no lock would keep new ones out.
func (r *Rows[K, V]) All() iter.Seq2[K, V] {
	r.refuseListing()
	return func(yield func(K, V) bool) {
		for _, encoded := range slices.Sorted(maps.Keys(r.rows)) {
			key := r.decodeKey(encoded)
			if value, exists := r.Get(key); exists && !yield(key, value) {
				return
			}
		}
	}
}

func (r *Rows[K, V]) reach(key K) string {
	r.bind()
	encoded := r.layout.encodeKey(reflect.ValueOf(&key).Elem())
	r.checkInScope(encoded)
	return encoded
}

func (r *Rows[K, V]) decodeKey(encoded string) (key K) {
	r.layout.decodeKey(encoded, reflect.ValueOf(&key).Elem())
	return key
}

func (r *Rows[K, V]) bind() { r.bindTo(r.types()) }
func (*Rows[K, V]) types() (key, value reflect.Type) {
	return reflect.TypeFor[K](), reflect.TypeFor[V]()
}

// AppendOnly is a table to which rules only add rows, such as the lines of a statement. It takes no lock.
type AppendOnly[V any] struct{ contents }

// Append adds a row.
func (a *AppendOnly[V]) Append(value V) {
	a.bindTo(a.types())
	a.append(reflect.ValueOf(&value).Elem())
}

// All returns the rows, for a test or a tool; from a database, in no fixed sequence. A rule cannot read them.
func (a *AppendOnly[V]) All() []V {
	a.refuseListing()
	values := make([]V, len(a.appended))
	for i, appended := range a.appended {
		a.decode(appended, reflect.ValueOf(&values[i]).Elem())
	}
	return values
}

//nolint:unparam // it has no key
func (*AppendOnly[V]) types() (key, value reflect.Type) { return nil, reflect.TypeFor[V]() }

// field is a Rows or an AppendOnly, with its types erased.
type field interface {
	types() (key, value reflect.Type)
	erased() *contents
}
