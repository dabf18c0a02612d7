package table

import (
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// cell is a column's value as text, or NULL. A row has one for each of its layout's values.
type (
	cell = sql.NullString
	row  []cell
)

// column is a field of a key or of a row.
type column struct {
	// name is empty if the key or the row is a single value, whose column the table's tag names.
	name   string
	index  []int
	goType reflect.Type
	codec  *codec
	// The options of the field's tag.
	zeroIsNull, unique, secret, readOnly bool
}

func (c column) in(value reflect.Value) reflect.Value {
	if c.index == nil {
		return value
	}
	return value.FieldByIndex(c.index)
}

func (c column) encode(value reflect.Value) (cell, error) {
	isPointer := value.Kind() == reflect.Pointer
	if (isPointer || c.zeroIsNull) && value.IsZero() {
		return cell{}, nil
	}
	text, err := c.codec.encode(reflect.Indirect(value))
	return cell{String: text, Valid: true}, err
}

// decode sets a field that is zero.
func (c column) decode(stored cell, into reflect.Value) error {
	isPointer := into.Kind() == reflect.Pointer
	switch {
	case !stored.Valid && (isPointer || c.zeroIsNull):
		return nil
	case !stored.Valid:
		return errors.New("it is NULL; make its field a pointer, or add the option null to its tag")
	case isPointer:
		into.Set(reflect.New(into.Type().Elem()))
	}
	return c.codec.decode(stored.String, reflect.Indirect(into))
}

// canonical returns a cell as encode would write its value, or as it is if it has none.
func (c column) canonical(stored cell) cell {
	value := reflect.New(c.goType).Elem()
	if c.decode(stored, value) != nil {
		return stored
	}
	encoded, _ := c.encode(value) // it was just decoded
	return encoded
}

// layout is what the Go types of a table's key and row say about its columns.
type layout struct {
	keyType, rowType reflect.Type
	keys, values     []column
}

var layouts sync.Map // from [2]reflect.Type to *layout

// layoutOf takes a nil key for an append-only table.
func layoutOf(key, value reflect.Type) (_ *layout, err error) {
	if known, ok := layouts.Load([2]reflect.Type{key, value}); ok {
		return known.(*layout), nil
	}
	l := &layout{keyType: key, rowType: value}
	if l.values, err = columnsOf(value); err == nil && key != nil {
		l.keys, err = columnsOf(key)
	}
	if err != nil {
		return nil, err
	}
	notKey := func(c column) bool { return !c.codec.canBeKey || c.goType.Kind() == reflect.Pointer }
	badPart := func(c column) bool { return notKey(c) || c.zeroIsNull }
	if key != nil && (len(l.keys) == 0 || slices.ContainsFunc(l.keys, badPart)) {
		return nil, fmt.Errorf("the key %s must be a string, an integer, a UUID, or a struct of those with db tags",
			key)
	}
	lookupTypes := []reflect.Type{key}
	for _, c := range l.values {
		if c.unique && (notKey(c) || slices.Contains(lookupTypes, c.goType)) {
			return nil, fmt.Errorf("the unique column %s needs a string or integer type of its own, by which GetBy "+
				"and Locks tell it from the key and from other unique columns", c.name)
		} else if c.unique {
			lookupTypes = append(lookupTypes, c.goType)
		}
	}
	layouts.Store([2]reflect.Type{key, value}, l)
	return l, nil
}

// columnsOf returns the fields of a struct with db tags. A value of any other type is one column.
func columnsOf(t reflect.Type) ([]column, error) {
	if t == reflect.TypeFor[struct{}]() || hasTags(t) {
		return taggedColumns(t, nil)
	}
	single, err := newColumn(t, "", nil)
	return []column{single}, err
}

func hasTags(t reflect.Type) bool {
	tagged := func(f reflect.StructField) bool { return f.Tag.Get("db") != "" || hasTags(f.Type) }
	return t.Kind() == reflect.Struct && slices.ContainsFunc(slices.Collect(t.Fields()), tagged)
}

func taggedColumns(t reflect.Type, path []int) (all []column, _ error) {
	for field := range t.Fields() {
		tag, index := field.Tag.Get("db"), slices.Concat(path, field.Index)
		switch {
		case tag == "-":
		case tag == "" && hasTags(field.Type) && (field.IsExported() || field.Anonymous):
			nested, err := taggedColumns(field.Type, index)
			if err != nil {
				return nil, err
			}
			all = append(all, nested...)
		case tag == "" || tag[0] == ',' || !field.IsExported():
			return nil, fmt.Errorf(`%s.%s must be exported and name its column, as in db:"amount", `+
				`or be tagged db:"-" if it is not stored`, t, field.Name)
		default:
			tagged, err := newColumn(field.Type, tag, index)
			if err != nil {
				return nil, fmt.Errorf("%s.%s: %w", t, field.Name, err)
			}
			all = append(all, tagged)
		}
	}
	return all, nil
}

func newColumn(t reflect.Type, tag string, index []int) (column, error) {
	options := strings.Split(tag, ",")
	c := column{name: options[0], index: index, goType: t}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	c.codec = codecOf(t)
	for _, option := range options[1:] {
		switch option {
		case "null":
			c.zeroIsNull = true
		case "unique":
			c.unique = true
		case "secret":
			c.secret = true
		case "readonly":
			c.readOnly = true
		case "array":
			if !slices.Contains(arrayTypes, t) {
				return c, fmt.Errorf("the option array is for the types %v", arrayTypes)
			}
			c.codec = arrayCodec
		default:
			return c, fmt.Errorf("%q is not an option; choose from null, unique, secret, readonly and array", option)
		}
	}
	if c.codec == jsonCodec && !c.secret && holdsSecret(t, nil) {
		return c, errors.New("it is stored as JSON and holds a secret field, so the whole column must be tagged secret")
	}
	return c, nil
}

func holdsSecret(t reflect.Type, outer []reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return !slices.Contains(outer, t) && holdsSecret(t.Elem(), append(outer, t))
	case reflect.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool {
			return strings.Contains(f.Tag.Get("db"), ",secret") || holdsSecret(f.Type, outer)
		})
	}
	return false
}

var arrayTypes = []reflect.Type{
	reflect.TypeFor[[]string](), reflect.TypeFor[[]int64](), reflect.TypeFor[[]int32](),
	reflect.TypeFor[[]float64](), reflect.TypeFor[[]bool](),
}

// keySeparator joins the parts of a composite key. No text in PostgreSQL holds it.
const keySeparator = "\x00"

func splitKey(key string) []string { return strings.Split(key, keySeparator) }

func joinKey(cells row) string {
	if len(cells) == 1 {
		return cells[0].String
	}
	parts := make([]string, len(cells))
	for i, part := range cells {
		parts[i] = part.String
	}
	return strings.Join(parts, keySeparator)
}

func (l *layout) encodeKey(key reflect.Value) (encoded string) {
	for i, c := range l.keys {
		part, err := c.encode(c.in(key))
		if err != nil {
			panic(mistake("used a key that cannot be stored: %w", err))
		}
		if i > 0 {
			encoded += keySeparator
		}
		encoded += part.String
	}
	return encoded
}

func (l *layout) decodeKey(encoded string, into reflect.Value) {
	for i, part := range splitKey(encoded) {
		if err := l.keys[i].codec.decode(part, l.keys[i].in(into)); err != nil {
			panic(stop{fmt.Errorf("cannot read a key as %s: %w", l.keyType, err)})
		}
	}
}

// uniqueColumn returns the place among the values of the unique column with this Go type, or -1.
func (l *layout) uniqueColumn(t reflect.Type) int {
	return slices.IndexFunc(l.values, func(c column) bool { return c.unique && c.goType == t })
}

// uniqueValues lists the lookups that find a row, which may be nil.
func (l *layout) uniqueValues(of row) (all []lookup) {
	for i, value := range of {
		if l.values[i].unique && value.Valid {
			all = append(all, lookup{i, value.String})
		}
	}
	return all
}
