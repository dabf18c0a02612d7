package table

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"orderflow/shared/postgres"
)

// Memory stands in for a database whose tables are in memory.
type Memory interface {
	// State returns nil for tables that it does not have.
	State(*Declaration) *State
}

// Read returns the rows of some subjects. It takes no locks. It fails if a row cannot be read as its Go type.
func (d *Declaration) Read(ctx context.Context, db postgres.Querier, subjects ...string) (_ *State, err error) {
	defer catch(&err)
	if memory, inMemory := db.(Memory); inMemory && memory.State(d) != nil {
		return memory.State(d).Only(subjects...), nil
	}
	s := d.New()
	for _, c := range s.tables {
		c.loaded, c.edited = map[lookup]bool{}, map[string]original{}
		for _, subject := range subjects {
			if by, has := c.table.subjectLookup(subject); has {
				c.loaded[by] = true
			}
		}
		if len(c.loaded) == 0 {
			continue
		}
		found, err := c.table.query(ctx, db, c.table.find(nil, slices.Collect(maps.Keys(c.loaded)), false))
		if err != nil {
			return nil, err
		}
		for _, whole := range found {
			c.addChecked(whole)
		}
	}
	return s, nil
}

// addChecked is add for a row that will be read outside a rule, where Get has no way to fail.
func (c *contents) addChecked(whole row) {
	c.decode(whole[len(c.table.keys):], reflect.New(c.layout.rowType).Elem())
	c.add(whole)
}

// Snapshot is one database's tables as they were at one moment. It holds a connection until it is closed.
type Snapshot struct {
	declaration *Declaration
	tx          *sql.Tx
	types       []sqlTypes
	// cursors counts those that have been opened, to give each a name.
	cursors *int
}

// Snapshot begins one. It fails if a table or a column is missing.
func (d *Declaration) Snapshot(ctx context.Context, db *sql.DB) (*Snapshot, error) {
	tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return nil, err
	}
	s, err := (&Snapshot{tx: tx, cursors: new(0)}).Also(ctx, d)
	if err != nil {
		_ = tx.Rollback()
	}
	return s, err
}

// Also returns further tables of the same database, as of the same moment. To close either closes both.
func (s *Snapshot) Also(ctx context.Context, d *Declaration) (*Snapshot, error) {
	more := &Snapshot{declaration: d, tx: s.tx, cursors: s.cursors}
	for _, t := range d.Tables { // the first query fixes the moment
		types, err := t.readTypes(ctx, s.tx)
		if err != nil {
			return nil, err
		}
		more.types = append(more.types, types)
	}
	return more, nil
}

// Close ends the snapshot.
func (s *Snapshot) Close() { _ = s.tx.Rollback() }

// Shared returns a view of the tables that belong to no subject, with all their rows.
func (s *Snapshot) Shared(ctx context.Context) (*State, error) {
	state, err := s.readAll(ctx, func(t *Table) bool { return t.subject < 0 })
	if err != nil {
		return nil, err
	}
	return state.Shared(), nil
}

// Whole returns every row of every table. It is for tests, whose tables are small.
func (s *Snapshot) Whole(ctx context.Context) (*State, error) {
	return s.readAll(ctx, func(*Table) bool { return true })
}

func (s *Snapshot) readAll(ctx context.Context, wanted func(*Table) bool) (_ *State, err error) {
	defer catch(&err)
	state := s.declaration.New()
	for _, c := range state.tables {
		if wanted(c.table) {
			found, err := c.table.query(ctx, s.tx, statement{text: c.table.selectAll()})
			if err != nil {
				return nil, err
			}
			for _, whole := range found {
				c.addChecked(whole)
			}
		}
	}
	return state, nil
}

// Scan calls visit for each subject that has a row in any of the snapshots, with one State for each snapshot. Given
// subjects, it reads only those. It merges the tables as they stream, so its memory does not grow with them.
func Scan(
	ctx context.Context, snapshots []*Snapshot, subjects []string, visit func(subject string, states []*State) error,
) (err error) {
	defer catch(&err) // visit may meet a row that cannot be read as its Go type
	var cursors []*cursor
	for i, s := range snapshots {
		for at, t := range s.declaration.Tables {
			if t.subject >= 0 {
				c := &cursor{Snapshot: s, snapshot: i, at: at, table: t}
				if err := c.open(ctx, subjects); err != nil {
					return fmt.Errorf("reading %s: %w", t.Name, err)
				}
				cursors = append(cursors, c)
			}
		}
	}
	for {
		if cursors = slices.DeleteFunc(cursors, (*cursor).ended); len(cursors) == 0 {
			return nil
		}
		subject, states := cursors[0].subject(), make([]*State, len(snapshots))
		for _, c := range cursors {
			subject = min(subject, c.subject())
		}
		for i, s := range snapshots {
			states[i] = s.declaration.New().hideShared()
		}
		for _, c := range cursors {
			for !c.ended() && c.subject() == subject {
				states[c.snapshot].tables[c.at].add(c.page[0])
				if err := c.advance(ctx); err != nil {
					return fmt.Errorf("reading %s: %w", c.table.Name, err)
				}
			}
		}
		if err := visit(subject, states); err != nil {
			return err
		}
	}
}

// cursor reads one table a page at a time, in the sequence in which Go sorts its subjects.
type cursor struct {
	*Snapshot
	// snapshot is the Snapshot's place among all, and at the table's place in it.
	snapshot, at int
	table        *Table
	name         string
	page         []row
	lastPage     bool
}

const pageSize = 1000

func (c *cursor) open(ctx context.Context, subjects []string) error {
	column := c.table.column(c.table.subject)
	s := statement{text: c.table.selectAll() + " WHERE " + column.sqlName() + " IS NOT NULL"}
	if subjects != nil {
		var sought []row
		for _, subject := range subjects {
			if _, has := c.table.subjectLookup(subject); has {
				sought = append(sought, withKey(subject, nil))
			}
		}
		s.text += " AND " + column.sqlName() + " = ANY (" + s.array(column, sought, 0) + ")"
	}
	s.text += " ORDER BY " + column.sqlName()
	if c.types[c.at][column.name].base != "uuid" { // a UUID sorts as its text does, and can use its index
		s.text += `::text COLLATE "C"`
	}
	*c.cursors++
	c.name = fmt.Sprint("scan_", *c.cursors)
	if _, err := c.tx.ExecContext(ctx, "DECLARE "+c.name+" CURSOR FOR "+s.text, s.args...); err != nil {
		return err
	}
	return c.fetch(ctx)
}

func (c *cursor) fetch(ctx context.Context) (err error) {
	c.page, err = c.table.query(ctx, c.tx, statement{text: fmt.Sprintf("FETCH %d FROM %s", pageSize, c.name)})
	c.lastPage = len(c.page) < pageSize
	return err
}

func (c *cursor) advance(ctx context.Context) error {
	if c.page = c.page[1:]; c.ended() && !c.lastPage {
		return c.fetch(ctx)
	}
	return nil
}

func (c *cursor) ended() bool     { return len(c.page) == 0 }
func (c *cursor) subject() string { return c.page[0][c.table.subject].String }
