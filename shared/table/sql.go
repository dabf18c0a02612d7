package table

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lib/pq"
)

// Each statement takes one array for each column, so it serves a batch of any size, and is prepared only once.

// statement is SQL with its parameters.
type statement struct {
	text string
	args []any
}

func quoted(name string) string { return pq.QuoteIdentifier(name) }

// sqlName is the table's name, which may begin with a schema's.
func (t *Table) sqlName() string {
	if schema, name, qualified := strings.Cut(t.Name, "."); qualified {
		return quoted(schema) + "." + quoted(name)
	}
	return quoted(t.Name)
}

// list joins what format makes of each column.
func list(columns []column, separator string, format func(column) string) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = format(c)
	}
	return strings.Join(parts, separator)
}

func names(columns []column) string { return list(columns, ", ", column.sqlName) }

func (c column) sqlName() string { return quoted(c.name) }

// selected is the column as its codec reads it.
func (c column) selected() string {
	if c.codec == durationCodec {
		return "(extract(epoch FROM " + c.sqlName() + ") * 1000000)::bigint AS microseconds"
	}
	return c.sqlName()
}

// literal is a cell as PostgreSQL reads it.
func (c column) literal(value cell) cell {
	switch c.codec {
	case durationCodec:
		value.String += " microseconds"
	case bytesCodec:
		value.String = `\x` + hex.EncodeToString([]byte(value.String))
	}
	return value
}

var escapeElement = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// array adds a parameter that holds one cell of each row, and returns its placeholder.
func (s *statement) array(c column, rows []row, at int) string {
	size := len("{}")
	for _, each := range rows {
		size += len(each[at].String) + len(`"",`)
	}
	literal := append(make([]byte, 0, size), '{') // as pq.GenericArray writes it, but without its reflection
	for i, each := range rows {
		if i > 0 {
			literal = append(literal, ',')
		}
		if value := c.literal(each[at]); value.Valid {
			literal = append(append(append(literal, '"'), escapeElement.Replace(value.String)...), '"')
		} else {
			literal = append(literal, "NULL"...)
		}
	}
	s.args = append(s.args, string(append(literal, '}')))
	return "$" + strconv.Itoa(len(s.args))
}

// unnest adds the rows as parameters, and returns them as a relation named batch. Each row has a cell for each
// column of the table, of which those at places are sent.
func (s *statement) unnest(t *Table, types sqlTypes, rows []row, places []int) (relation string, sent []column) {
	arrays := make([]string, len(places))
	for i, at := range places {
		c := t.column(at)
		element := types[c.name].name
		if c.codec == arrayCodec { // unnest would flatten an array of arrays
			element = "text"
		}
		arrays[i], sent = s.array(c, rows, at)+"::"+element+"[]", append(sent, c)
	}
	return "unnest(" + strings.Join(arrays, ", ") + ") AS batch (" + names(sent) + ")", sent
}

func (types sqlTypes) fromBatch(c column) string {
	if c.codec == arrayCodec {
		return "batch." + c.sqlName() + "::" + types[c.name].name
	}
	return "batch." + c.sqlName()
}

func (t *Table) keyPlaces() (places []int) {
	for i := range t.keys {
		places = append(places, i)
	}
	return places
}

// writablePlaces lists the places of the values that a statement may set.
func (t *Table) writablePlaces() (places []int) {
	for i, c := range t.values {
		if !c.readOnly && t.repeatsKey[i] < 0 {
			places = append(places, len(t.keys)+i)
		}
	}
	return places
}

// matchesBatch is the condition that joins stored rows to the batch. The ANY makes even a plan that was made while
// the table was tiny use the key's index.
func (t *Table) matchesBatch() string {
	return "stored." + t.keys[0].sqlName() + " = ANY ($1) AND " + list(t.keys, " AND ", func(c column) string {
		return "stored." + c.sqlName() + " = batch." + c.sqlName()
	})
}

func (t *Table) selectAll() string {
	return "SELECT " + list(t.columns(), ", ", column.selected) + " FROM " + t.sqlName()
}

// find selects the rows that any of the lookups finds. They come in the sequence of their keys, so two replicas that
// lock them cannot deadlock. types is needed only for a lookup by a composite key.
func (t *Table) find(types sqlTypes, lookups []lookup, lock bool) (s statement) {
	byColumn := map[int][]row{}
	for _, by := range lookups {
		byColumn[by.column] = append(byColumn[by.column], withKey(by.value, nil))
	}
	var conditions []string
	for column := bySubject; column < len(t.values); column++ {
		switch sought := byColumn[column]; {
		case sought == nil:
		case column == byKey && len(t.keys) > 1:
			first := len(s.args) + 1
			batch, _ := s.unnest(t, types, sought, t.keyPlaces())
			conditions = append(conditions, fmt.Sprintf("(%s) IN (SELECT * FROM %s) AND %s = ANY ($%d)",
				names(t.keys), batch, t.keys[0].sqlName(), first))
		default:
			c := t.soughtColumn(column)
			conditions = append(conditions, c.sqlName()+" = ANY ("+s.array(c, sought, 0)+")")
		}
	}
	s.text = t.selectAll() + "\nWHERE " + strings.Join(conditions, " OR ")
	if !t.appendOnly() {
		s.text += " ORDER BY " + names(t.keys)
	}
	if lock {
		s.text += " FOR UPDATE"
	}
	return s
}

// soughtColumn is the column in which a lookup looks. For a composite key, it is the first.
func (t *Table) soughtColumn(by int) column {
	switch by {
	case byKey:
		return t.keys[0]
	case bySubject:
		return t.column(t.subject)
	}
	return t.values[by]
}

// insert has no ON CONFLICT. A row that does not exist cannot be locked, so two replicas may both decide to insert
// one key. The second must then fail, and run its rules again on the first's row.
func (t *Table) insert(types sqlTypes, rows []row) (s statement) {
	batch, sent := s.unnest(t, types, rows, slices.Concat(t.keyPlaces(), t.writablePlaces()))
	columns, values := names(sent), list(sent, ", ", types.fromBatch)
	if t.updated != "" {
		columns, values = columns+", "+quoted(t.updated), values+", now()"
	}
	s.text = "INSERT INTO " + t.sqlName() + " (" + columns + ")\nSELECT " + values + "\nFROM " + batch
	return s
}

func (t *Table) update(types sqlTypes, rows []row, changed []int) (s statement) {
	batch, sent := s.unnest(t, types, rows, slices.Concat(t.keyPlaces(), changed))
	settings := list(sent[len(t.keys):], ", ", func(c column) string {
		return c.sqlName() + " = " + types.fromBatch(c)
	})
	if t.updated != "" {
		settings += ", " + quoted(t.updated) + " = now()"
	}
	s.text = "UPDATE " + t.sqlName() + " AS stored SET " + settings + "\nFROM " + batch + "\nWHERE " + t.matchesBatch()
	return s
}

func (t *Table) delete(types sqlTypes, rows []row) (s statement) {
	batch, _ := s.unnest(t, types, rows, t.keyPlaces())
	s.text = "DELETE FROM " + t.sqlName() + " AS stored\nUSING " + batch + "\nWHERE " + t.matchesBatch()
	return s
}
