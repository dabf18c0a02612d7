package table

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"orderflow/shared/failure"
)

// contents is one table's rows, by their encoded keys. A row is never changed in place, so copies can share it.
type contents struct {
	layout *layout
	// table is nil until a State has been made of the struct that holds this field.
	table    *Table
	rows     map[string]row
	appended []row
	// keyByUnique finds a row by the value of a unique column.
	keyByUnique map[lookup]string

	// loaded is what the database was asked for. It is nil in memory, where the table is whole.
	loaded map[lookup]bool
	// hidden says why the table cannot be read in this view. It is empty if it can.
	hidden string
	// edited holds the rows that are to be saved, as they were in the database.
	edited map[string]original
	// edits counts the present rule's, and deleting lists the keys that it has deleted.
	edits    int
	deleting []string
	// scope is nil outside a rule. spareScope keeps its memory for the next one.
	scope, spareScope *scope
}

type original struct {
	// stored is nil if the database has no such row.
	stored row
	// deleted stays set if a later rule puts the key again, so that the columns which the struct omits start afresh.
	deleted bool
}

// stop is the panic by which Get and Put, which return no error, fail a rule. catch turns it back into an error.
type stop struct{ error }

// mistake fails a rule for something that only a change of its code can fix.
func mistake(format string, args ...any) stop {
	return stop{failure.AsPermanent(fmt.Errorf(format, args...))}
}

func (c *contents) erased() *contents { return c }

func (c *contents) bindTo(key, value reflect.Type) {
	if c.layout == nil {
		var err error
		if c.layout, err = layoutOf(key, value); err != nil {
			panic(stop{err})
		}
	}
}

func (c *contents) name() string {
	if c.table == nil {
		return "the table of " + c.layout.rowType.String()
	}
	return c.table.Name
}

func (c *contents) decode(stored row, into reflect.Value) {
	for i, column := range c.layout.values {
		if err := column.decode(stored[i], column.in(into)); err != nil {
			if column.secret && stored[i].Valid { // err may quote the value
				err = fmt.Errorf("it is not a %s", column.goType)
			}
			panic(stop{fmt.Errorf("cannot read %s of %s: %w", c.columnName(i), c.name(), err)})
		}
	}
}

func (c *contents) columnName(i int) string {
	if c.table == nil {
		return c.layout.values[i].name
	}
	return c.table.values[i].name
}

// encode keeps each cell of the old row whose value has not changed. So what the Go type cannot hold, such as an
// unknown member of a JSON object, survives a change of another column.
func (c *contents) encode(value reflect.Value, old row) row {
	encoded := make(row, len(c.layout.values))
	for i, column := range c.layout.values {
		field, ownedByDatabase := column.in(value), column.readOnly && c.scope != nil
		if ownedByDatabase && c.table.repeatsKey[i] < 0 {
			field = reflect.New(column.goType).Elem() // what a rule puts there is never saved
		}
		var err error
		if encoded[i], err = column.encode(field); err != nil {
			panic(mistake("cannot store %s of %s: %w", c.columnName(i), c.name(), err))
		}
		if old != nil && old[i] != encoded[i] && (ownedByDatabase || column.canonical(old[i]) == encoded[i]) {
			encoded[i] = old[i]
		}
	}
	return encoded
}

func (c *contents) put(key string, value reflect.Value) {
	encoded := c.encode(value, c.rows[key])
	if c.table != nil {
		for i, part := range c.table.repeatsKey {
			if part >= 0 && encoded[i].String != splitKey(key)[part] {
				panic(mistake("put a row of %s whose %s differs from its key", c.name(), c.columnName(i)))
			}
		}
	}
	for _, by := range c.layout.uniqueValues(encoded) {
		if other, taken := c.keyByUnique[by]; taken && other != key {
			panic(stop{fmt.Errorf("put a second row of %s with the same %s", c.name(), c.columnName(by.column))})
		}
	}
	c.noteEdit(key)
	c.set(key, encoded)
}

func (c *contents) delete(key string) {
	c.noteEdit(key)
	c.deleting = append(c.deleting, key)
	c.set(key, nil)
}

func (c *contents) append(value reflect.Value) {
	c.checkWritable()
	c.appended = append(c.appended, c.encode(value, nil))
	c.edits++
}

func (c *contents) noteEdit(key string) {
	c.checkWritable()
	c.edits++
	if _, edited := c.edited[key]; c.loaded != nil && !edited {
		c.edited[key] = original{stored: c.rows[key]}
	}
}

// endRule makes the rule's deletes final. A row that the same rule has put again is saved as an update instead, because
// a replica that waits for the old row's lock would not find a new row.
func (c *contents) endRule() {
	for _, key := range c.deleting {
		if c.loaded != nil && c.rows[key] == nil {
			c.edited[key] = original{c.edited[key].stored, true}
		}
	}
	c.deleting = nil
}

// set replaces a row or, given nil, removes it.
func (c *contents) set(key string, to row) {
	for _, by := range c.layout.uniqueValues(c.rows[key]) {
		delete(c.keyByUnique, by)
	}
	if to == nil {
		delete(c.rows, key)
		return
	}
	if c.rows == nil {
		c.rows, c.keyByUnique = make(map[string]row, len(c.loaded)), map[lookup]string{}
	}
	c.rows[key] = to
	for _, by := range c.layout.uniqueValues(to) {
		c.keyByUnique[by] = key
	}
}

// unshare gives a copy of the contents maps of its own.
func (c *contents) unshare() {
	c.rows, c.keyByUnique, c.appended = maps.Clone(c.rows), maps.Clone(c.keyByUnique), slices.Clone(c.appended)
	c.edited, c.deleting = maps.Clone(c.edited), nil
}
