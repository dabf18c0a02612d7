package table

import (
	"fmt"
	"reflect"
	"strings"
)

// Describe says in a line what rows a subject has, or returns "" if it has none. A row is its String method's text if
// it has one, and otherwise its columns. Neither gets the value of a secret column.
func (s *State) Describe(subject string) string {
	var described []string
	for _, c := range s.tables {
		for _, whole := range c.wholeRows() {
			if c.table.subject >= 0 && whole[c.table.subject].String == subject {
				described = append(described, c.describe(whole))
			}
		}
	}
	return strings.Join(described, "; ")
}

// DescribeShared is Describe for the tables that belong to no subject, and that rules may change.
func (s *State) DescribeShared() string {
	var described []string
	for _, c := range s.tables {
		if c.table.subject < 0 && !c.table.readOnly {
			for _, whole := range c.wholeRows() {
				described = append(described, c.describe(whole))
			}
		}
	}
	return strings.Join(described, "; ")
}

// withKey returns a cell for each of a table's columns.
func withKey(key string, values row) row {
	whole := make(row, 0, len(values)+2)
	for part := range strings.SplitSeq(key, keySeparator) {
		whole = append(whole, cell{String: part, Valid: true})
	}
	return append(whole, values...)
}

func (c *contents) describe(whole row) string {
	keys, value := len(c.table.keys), reflect.New(c.layout.rowType).Elem()
	c.decode(whole[keys:], value)
	var shown []string
	for i, column := range c.table.columns() {
		if column.secret && i >= keys {
			column.in(value).SetZero()
		}
		repeated := i >= keys && c.table.repeatsKey[i-keys] >= 0
		if !column.secret && !repeated && i != c.table.subject && whole[i].Valid {
			shown = append(shown, column.name+" "+column.show(whole[i].String))
		}
	}
	// A single value's String would not say what it is the value of.
	if stringer, has := value.Addr().Interface().(fmt.Stringer); has && hasTags(c.layout.rowType) {
		return stringer.String()
	}
	return strings.TrimSuffix(c.table.Name+": "+strings.Join(shown, ", "), ": ")
}

func (c column) show(text string) string {
	const maxLength = 60
	switch {
	case c.codec == bytesCodec:
		return fmt.Sprintf("(%d bytes)", len(text))
	case c.codec == durationCodec:
		return text + "µs"
	case len(text) > maxLength:
		return strings.ToValidUTF8(text[:maxLength], "") + "…"
	}
	return text
}
