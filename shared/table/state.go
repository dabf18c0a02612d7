package table

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

// State is a struct of tables, with its Declaration.
type State struct {
	// Value is the pointer to the struct, which rules take.
	Value any

	declaration *Declaration
	tables      []*contents
}

// New returns a State whose tables are empty, and in memory.
func (d *Declaration) New() *State { return d.Of(reflect.New(d.goType).Interface()) }

// Of returns the State of a struct of the declared type, given a pointer to it.
func (d *Declaration) Of(value any) *State {
	s := &State{Value: value, declaration: d, tables: make([]*contents, len(d.Tables))}
	for i, t := range d.Tables {
		s.tables[i] = s.fields().Field(t.field).Addr().Interface().(field).erased()
		s.tables[i].table, s.tables[i].layout = t, t.layout
	}
	return s
}

func (s *State) fields() reflect.Value { return reflect.ValueOf(s.Value).Elem() }

// SetClock sets the field that is tagged clock, if there is one.
func (s *State) SetClock(now time.Time) {
	if s.declaration.clock >= 0 {
		s.fields().Field(s.declaration.clock).Set(reflect.ValueOf(now.UTC()))
	}
}

// Change runs a rule, which can reach only the rows that its access declares. It says whether the rule changed any.
// After an error the State must be dropped.
func (s *State) Change(access Access, rule func()) (changed bool, err error) {
	defer catch(&err)
	defer s.leave()
	if err := s.enterLoaded(access); err != nil {
		return false, err
	}
	for _, c := range s.tables {
		if c.edits, c.scope.cannotWrite = 0, ""; c.table.readOnly {
			c.scope.cannotWrite = "which is declared readonly"
		}
	}
	rule()
	for _, c := range s.tables {
		c.endRule()
	}
	return slices.ContainsFunc(s.tables, func(c *contents) bool { return c.edits > 0 }), nil
}

// Look is Change for a function that only reads. It gets a view of its own, so several can look at once.
func (s *State) Look(access Access, look func(tables any)) (err error) {
	view := s.shallowCopy()
	defer catch(&err)
	if err := view.enterLoaded(access); err != nil {
		return err
	}
	look(view.Value)
	return nil
}

func (s *State) enterLoaded(access Access) error {
	s.enter(access, len(s.tables))
	for _, c := range s.tables {
		for by := range c.scope.declared {
			if c.loaded != nil && !c.loaded[by] {
				return errKeysMoved
			}
		}
	}
	return nil
}

func catch(err *error) {
	switch reason := recover().(type) {
	case nil:
	case stop:
		*err = reason.error
	default:
		panic(reason)
	}
}

func (s *State) shallowCopy() *State {
	copied := reflect.New(s.declaration.goType)
	copied.Elem().Set(s.fields())
	view := s.declaration.Of(copied.Interface())
	for _, c := range view.tables {
		c.spareScope = nil
	}
	return view
}

// Clone returns a State with the same rows, which can be changed apart from this one.
func (s *State) Clone() *State {
	clone := s.shallowCopy()
	for _, c := range clone.tables {
		c.unshare()
	}
	return clone
}

// Adopt gives the State the rows of a Clone, which must not be used afterwards.
func (s *State) Adopt(clone *State) { s.fields().Set(clone.fields()) }

// Fingerprint is the same for two States exactly if they have the same type and the same rows.
func (s *State) Fingerprint() string {
	var text strings.Builder
	fmt.Fprint(&text, s.declaration.goType.PkgPath(), s.declaration)
	write := func(key string, values row) {
		fmt.Fprintf(&text, "\n%q", key)
		for _, value := range values {
			fmt.Fprintf(&text, " %t%q", value.Valid, value.String)
		}
	}
	for _, c := range s.tables {
		text.WriteString("\n" + c.table.Name)
		for _, key := range slices.Sorted(maps.Keys(c.rows)) {
			write(key, c.rows[key])
		}
		for _, values := range c.appended {
			write("", values)
		}
	}
	return text.String()
}
