package table

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// lookup is one way to ask a table for rows: by a key, by a subject, or by the value of a unique column.
type lookup struct {
	// column is the place of a unique column among the values, or else byKey or bySubject.
	column int
	value  string
}

const (
	byKey = -1 - iota
	// bySubject finds all rows whose key holds the subject.
	bySubject
)

// Lock declares rows that a rule uses beside those of its input's subject.
type Lock struct {
	Table   *Table
	lookups func(tables, input any) []lookup
}

// NewLock returns the Lock on the table of S whose rows are a V. A K is its key, or the type of a unique column.
func NewLock[V any, S any, I any, K comparable](keys func(*S, I) []K) (Lock, error) {
	d, err := Declare(reflect.TypeFor[*S]())
	if err != nil {
		return Lock{}, err
	}
	rowType, keyType := reflect.TypeFor[V](), reflect.TypeFor[K]()
	matches := slices.DeleteFunc(slices.Clone(d.Tables), func(t *Table) bool {
		return t.appendOnly() || t.layout.rowType != rowType
	})
	if len(matches) != 1 {
		return Lock{}, fmt.Errorf("its Locks[%s] needs one table with rows of that type, and %s has %d; "+
			"give each table's rows a type of their own, as in: type Price int64",
			rowType, d, len(matches))
	}
	t := matches[0]
	unique := t.layout.uniqueColumn(keyType)
	if unique < 0 && keyType != t.layout.keyType {
		return Lock{}, fmt.Errorf("its Locks[%s] returns keys of type %s, but those of %s are of type %s",
			rowType, keyType, t.Name, t.layout.keyType)
	}
	return Lock{t, func(tables, input any) (all []lookup) {
		for _, key := range keys(tables.(*S), input.(I)) {
			if value := reflect.ValueOf(&key).Elem(); unique < 0 {
				all = append(all, lookup{byKey, t.layout.encodeKey(value)})
			} else if by, isValue := t.layout.uniqueLookup(unique, value); isValue {
				all = append(all, by)
			}
		}
		return all
	}}, nil
}

// uniqueLookup returns false for a value that is stored as NULL, which no row is found by.
func (l *layout) uniqueLookup(column int, value reflect.Value) (_ lookup, isValue bool) {
	encoded, err := l.values[column].encode(value)
	if err != nil {
		panic(mistake("looked for a value of %s that cannot be stored: %w", l.values[column].name, err))
	}
	return lookup{column, encoded.String}, encoded.Valid
}

// Access is one run of a rule, as far as its rows are concerned.
type Access struct {
	Input interface{ Subject() string }
	Locks []Lock
}

// scope is what a rule may do with one table.
type scope struct {
	declared map[lookup]bool
	// cannotWrite says why not, or is empty if it can.
	cannotWrite string
}

// errKeysMoved fails a batch in which an earlier rule has changed the rows from which a later one's keys follow.
// Each then runs alone, and locks what it needs.
var errKeysMoved = errors.New("the rows that a rule needs changed after they were locked")

// enter gives the first n tables the scope of an access, and closes the others. Each table's keys may thus follow
// from the rows of the tables before it, which keeps the locks in one sequence.
func (s *State) enter(access Access, n int) {
	// The time is not known until the rows are locked, so no key can follow from it.
	if s.declaration.clock >= 0 && len(access.Locks) > 0 {
		defer s.SetClock(s.fields().Field(s.declaration.clock).Interface().(time.Time))
		s.SetClock(time.Time{})
	}
	for _, c := range s.tables {
		c.enterScope()
	}
	for _, c := range s.tables[:n] {
		var declared []lookup // they join the scope together, so no key can follow from its own table
		for _, lock := range access.Locks {
			if lock.Table == c.table {
				declared = append(declared, lock.lookups(s.Value, access.Input)...)
			}
		}
		for _, by := range declared {
			c.scope.declared[by] = true
		}
		if by, has := c.table.subjectLookup(access.Input.Subject()); has && !c.table.appendOnly() {
			c.scope.declared[by] = true
		}
	}
}

// enterScope begins with no rows and no right to write. A batch enters one for each rule, so the last one is reused.
func (c *contents) enterScope() {
	if c.spareScope == nil {
		c.spareScope = &scope{declared: map[lookup]bool{}}
	}
	c.scope, c.spareScope.cannotWrite = c.spareScope, "where rows may only be read"
	clear(c.scope.declared)
}

func (s *State) leave() {
	for _, c := range s.tables {
		c.scope = nil
	}
}

// subjectLookup returns false if no row can belong to the subject, as when its key is a number and the subject is not.
func (t *Table) subjectLookup(subject string) (_ lookup, has bool) {
	if t.subject < 0 {
		return lookup{}, false
	}
	c, asText := t.column(t.subject), cell{String: subject, Valid: true}
	if c.codec == stringCodec {
		if _, err := storable(subject); err != nil {
			return lookup{}, false
		}
	} else if c.decode(asText, reflect.New(c.goType).Elem()) != nil || c.canonical(asText) != asText {
		return lookup{}, false
	}
	if len(t.keys) == 1 {
		return lookup{byKey, subject}, true
	}
	return lookup{bySubject, subject}, true
}

// column is an element of columns.
func (t *Table) column(i int) column {
	if i < len(t.keys) {
		return t.keys[i]
	}
	return t.values[i-len(t.keys)]
}

// covers says whether a set of lookups finds a key, whatever its row holds.
func (t *Table) covers(lookups map[lookup]bool, key string) bool {
	return lookups[lookup{byKey, key}] ||
		(t.hasRowsPerSubject() && lookups[lookup{bySubject, splitKey(key)[t.subject]}])
}

// checkInScope fails a rule rather than call a row missing that nobody has looked for.
func (c *contents) checkInScope(key string) {
	if reachable := c.reachable(); reachable != nil && !c.table.covers(reachable, key) {
		panic(c.undeclared(fmt.Sprintf("the key %q", strings.ReplaceAll(key, keySeparator, ", "))))
	}
}

// reachable is what a rule has declared or, outside one, what was read. It is nil if the table is whole.
func (c *contents) reachable() map[lookup]bool {
	c.checkVisible()
	if c.scope != nil {
		return c.scope.declared
	}
	return c.loaded
}

func (c *contents) undeclared(what string) stop {
	if c.scope == nil {
		return mistake("used %s of %s, but Read gives only the rows of its subjects", what, c.name())
	}
	return mistake("used %s of %s without declaring it; add it to the rule's Locks[%s]",
		what, c.name(), cmp.Or(c.layout.rowType.Name(), c.layout.rowType.String()))
}

// findUnique returns the key of the row that has a unique value. A rule may then use that key.
func (c *contents) findUnique(value reflect.Value) (key string, exists bool) {
	column := c.layout.uniqueColumn(value.Type())
	if column < 0 {
		panic(mistake("called GetBy with a %s, but %s has no unique column of that type", value.Type(), c.name()))
	}
	by, isValue := c.layout.uniqueLookup(column, value)
	if reachable := c.reachable(); isValue && reachable != nil && !reachable[by] {
		panic(c.undeclared("a value of the column " + c.columnName(column)))
	}
	key, exists = c.keyByUnique[by]
	if exists = exists && isValue; exists && c.scope != nil {
		c.scope.declared[lookup{byKey, key}] = true
	}
	return key, exists
}

func (c *contents) checkWritable() {
	if c.scope != nil && c.scope.cannotWrite != "" {
		panic(mistake("changed %s, %s", c.name(), c.scope.cannotWrite))
	}
}

func (c *contents) refuseListing() {
	c.checkVisible()
	if c.scope != nil {
		panic(mistake("listed the rows of %s, which only a test or a tool can do", c.name()))
	}
}
