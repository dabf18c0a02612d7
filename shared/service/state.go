package service

import (
	"context"
	"fmt"
	"reflect"
	"slices"
)

// State is the rows that a service's rules work on: a struct whose fields are all Rows. Its two methods
// hold the SQL, and are the only part that sees a transaction.
type State interface {
	// Lock reads the rows that these inputs touch.
	Lock(ctx context.Context, tx Querier, inputs []Input) error
	// Save writes the rows that the rules have put.
	Save(ctx context.Context, tx Querier) error
}

// Describer is a State that can say in a line what it holds about a subject, for tools to show.
type Describer interface {
	// Describe returns "" if it holds nothing.
	Describe(subject string) string
}

// Subject is an Input that only names its subject, for Peek.
type Subject string

// Subject implements Input.
func (s Subject) Subject() string { return string(s) }

// Subjects returns the inputs' subjects, as keys.
func Subjects[K ~string](inputs []Input) []K {
	keys := make([]K, len(inputs))
	for i, input := range inputs {
		keys[i] = K(input.Subject())
	}
	return keys
}

// table is what all Rows have in common.
type table interface {
	open(access)
	edits() int
	unsaved() bool
}

func tablesOf(state State) []table {
	fields := reflect.ValueOf(state).Elem()
	tables := make([]table, fields.NumField())
	for i := range tables {
		tables[i] = fields.Field(i).Addr().Interface().(table)
	}
	return tables
}

func edits(state State) (n int) {
	for _, t := range tablesOf(state) {
		n += t.edits()
	}
	return n
}

func checkSaved(state State) error {
	if i := slices.IndexFunc(tablesOf(state), table.unsaved); i >= 0 {
		return fmt.Errorf("%T.Save left changes to %s unwritten", state, reflect.TypeOf(state).Elem().Field(i).Name)
	}
	return nil
}

// checkFields refuses a State that could keep a change where Save does not look.
func checkFields(state State) error {
	kind := reflect.TypeOf(state).Elem()
	if kind.Kind() != reflect.Struct {
		return fmt.Errorf("%s must be a struct of service.Rows", kind)
	}
	for field := range kind.Fields() {
		if !field.IsExported() || !reflect.PointerTo(field.Type).Implements(reflect.TypeFor[table]()) {
			return fmt.Errorf("%s.%s must be an exported service.Rows", kind, field.Name)
		}
	}
	return nil
}
