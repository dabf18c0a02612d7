package table

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Declaration is what a struct of tables declares. Tables are locked in the sequence of its fields.
type Declaration struct {
	Tables []*Table

	goType reflect.Type
	// clock is the place of the field that gets the database's time, or -1.
	clock int
}

// Table is one field of that struct.
type Table struct {
	Name string

	field  int
	layout *layout
	// keys and values are the layout's, with all their names filled in.
	keys, values []column
	// repeatsKey says, for each value, which part of the key it holds again, or -1.
	repeatsKey []int
	// subject is the place among all columns of the one that holds the subject, or -1.
	subject  int
	readOnly bool
	// updated names the column that gets the time of each write, if there is one.
	updated string
}

var declarations sync.Map // from reflect.Type to *Declaration

// Declare reads the tags of a struct of tables, given the type of a pointer to it. A type has one Declaration.
func Declare(pointer reflect.Type) (*Declaration, error) {
	if known, ok := declarations.Load(pointer); ok {
		return known.(*Declaration), nil
	}
	if pointer.Kind() != reflect.Pointer || pointer.Elem().Kind() != reflect.Struct {
		return nil, fmt.Errorf("a rule must take a pointer to a struct of service.Rows, not %s", pointer)
	}
	d := &Declaration{goType: pointer.Elem(), clock: -1}
	for f := range d.goType.Fields() {
		if err := d.add(f); err != nil {
			return nil, fmt.Errorf("%s.%s: %w", d.goType, f.Name, err)
		}
	}
	known, _ := declarations.LoadOrStore(pointer, d)
	return known.(*Declaration), nil
}

func (d *Declaration) add(f reflect.StructField) error {
	if f.IsExported() && f.Type == timeType && f.Tag.Get("clock") == "database" && d.clock < 0 {
		d.clock = f.Index[0]
		return nil
	}
	rows, isTable := reflect.New(f.Type).Interface().(field)
	if !isTable || !f.IsExported() {
		return errors.New(`it must be an exported service.Rows or service.AppendOnly, ` +
			`or the one time.Time that is tagged clock:"database"`)
	}
	layout, err := layoutOf(rows.types())
	if err != nil {
		return err
	}
	t := &Table{field: f.Index[0], layout: layout, keys: slices.Clone(layout.keys), values: slices.Clone(layout.values)}
	if err := t.readTag(f.Tag); err != nil {
		return err
	}
	if slices.ContainsFunc(d.Tables, func(earlier *Table) bool { return earlier.Name == t.Name }) {
		return fmt.Errorf("the table %s is declared twice, and each field would miss the other's changes", t.Name)
	}
	d.Tables = append(d.Tables, t)
	return nil
}

func (t *Table) readTag(tag reflect.StructTag) error {
	t.Name, t.readOnly = strings.CutSuffix(tag.Get("table"), ",readonly")
	t.updated = tag.Get("updated")
	if t.Name == "" || strings.Contains(t.Name, ",") {
		return errors.New(`it needs a tag such as table:"payments" or table:"prices,readonly"`)
	}
	subject, key, value := tag.Get("subject"), tag.Get("key"), tag.Get("column")
	singleKey, singleValue := len(t.keys) == 1 && t.keys[0].name == "", len(t.values) == 1 && t.values[0].name == ""
	switch {
	case singleKey && (subject == "") == (key == ""):
		return errors.New(`it needs one tag for its key's column: subject:"order_id" if the key is the event's ` +
			`subject, or key:"sku" if rules declare their keys with Locks`)
	case !singleKey && key != "":
		return errors.New("the tag key is only for a key that is a single value")
	case singleValue != (value != ""):
		return errors.New(`its rows must be either structs with db tags, ` +
			`or single values with a tag such as column:"cents"`)
	case t.appendOnly() && len(t.values) == 0:
		return errors.New("its rows have no column")
	}
	if singleKey {
		t.keys[0].name = subject + key
	}
	if singleValue {
		t.values[0].name, t.values[0].secret = strings.CutSuffix(value, ",secret")
	}
	for _, each := range [][]column{t.keys, t.values} {
		for i, c := range each {
			if named(each[:i], c.name) >= 0 || c.name == t.updated {
				return fmt.Errorf("the column %s is declared twice", c.name)
			}
		}
	}
	for i, c := range t.values {
		part := named(t.keys, c.name)
		t.repeatsKey = append(t.repeatsKey, part)
		if part >= 0 && (c.secret || t.keys[part].secret) {
			t.keys[part].secret, t.values[i].secret = true, true
		}
	}
	t.subject = named(t.columns(), subject)
	if subject != "" && (t.subject < 0 || (!t.appendOnly() && t.subject >= len(t.keys))) {
		return fmt.Errorf("its subject %s must be a column of its key or, in an append-only table, of its rows",
			subject)
	}
	return nil
}

func named(columns []column, name string) int {
	return slices.IndexFunc(columns, func(c column) bool { return c.name == name })
}

// columns lists the keys, then the values. That is the sequence in which they are selected.
func (t *Table) columns() []column { return slices.Concat(t.keys, t.values) }

func (t *Table) appendOnly() bool { return t.layout.keyType == nil }

// ReadOnly says that rules never write the table.
func (t *Table) ReadOnly() bool { return t.readOnly }

// NeedsLocks says that rules can reach the table's rows only by declaring their keys.
func (t *Table) NeedsLocks() bool { return t.subject < 0 && !t.appendOnly() }

func (d *Declaration) String() string { return d.goType.String() }
