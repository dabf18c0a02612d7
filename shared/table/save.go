package table

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"orderflow/shared/failure"
	"orderflow/shared/postgres"
)

// Save writes what rules have changed in a State that Lock returned. Rows are deleted from the last table to the
// first, and written from the first to the last, so a table may refer to those that are declared before it.
func (db *Database) Save(ctx context.Context, tx postgres.Querier, s *State) error {
	all := make([]changes, len(s.tables))
	for i, c := range slices.Backward(s.tables) {
		all[i] = c.changes()
		if err := db.write(ctx, tx, c.table, all[i].deleted, c.table.delete); err != nil {
			return err
		}
	}
	for i, c := range s.tables {
		update := func(types sqlTypes, rows []row) statement { return c.table.update(types, rows, all[i].columns) }
		for _, rows := range c.inStages(all[i].updated) {
			if err := db.write(ctx, tx, c.table, rows, update); err != nil {
				return err
			}
		}
		if err := db.write(ctx, tx, c.table, all[i].inserted, c.table.insert); err != nil {
			return err
		}
	}
	return nil
}

// changes is what must be written to one table. Each row has a cell for each column.
type changes struct {
	deleted, updated, inserted []row
	// columns lists the places of those that have changed in any updated row.
	columns []int
}

func (c *contents) changes() changes {
	all, writable := changes{inserted: c.appended}, c.table.writablePlaces()
	for _, key := range slices.Sorted(maps.Keys(c.edited)) {
		was, now := c.edited[key], c.rows[key]
		if was.stored != nil && was.deleted {
			all.deleted = append(all.deleted, withKey(key, nil))
		}
		if now == nil {
			continue
		}
		if was.stored == nil || was.deleted {
			all.inserted = append(all.inserted, withKey(key, now))
			continue
		}
		before := len(all.columns)
		for _, at := range writable {
			if value := at - len(c.table.keys); now[value] != was.stored[value] {
				all.columns = append(all.columns, at)
			}
		}
		if len(all.columns) > before {
			all.updated = append(all.updated, withKey(key, now))
		}
	}
	slices.Sort(all.columns)
	all.columns = slices.Compact(all.columns)
	return all
}

// inStages splits updated rows so that a row gives up a unique value in an earlier statement than the one in which
// another takes it. Rows that swap values stay together, which only a DEFERRABLE constraint allows.
func (c *contents) inStages(rows []row) (stages [][]row) {
	keys := len(c.table.keys)
	if !slices.ContainsFunc(c.table.values, func(c column) bool { return c.unique }) {
		return [][]row{rows}
	}
	for len(rows) > 0 {
		givenUp := map[lookup]bool{}
		for _, whole := range rows {
			for _, by := range c.layout.uniqueValues(c.edited[joinKey(whole[:keys])].stored) {
				givenUp[by] = whole[keys+by.column] != cell{String: by.value, Valid: true}
			}
		}
		var ready, waiting []row
		for _, whole := range rows {
			if slices.ContainsFunc(c.layout.uniqueValues(whole[keys:]), func(by lookup) bool { return givenUp[by] }) {
				waiting = append(waiting, whole)
			} else {
				ready = append(ready, whole)
			}
		}
		if ready == nil {
			return append(stages, waiting)
		}
		stages, rows = append(stages, ready), waiting
	}
	return stages
}

// checkDates refuses a time that a column of type date would cut short, perhaps to another day than was meant.
func (t *Table) checkDates(types sqlTypes, rows []row) error {
	for i, c := range t.columns() {
		notADay := func(whole row) bool {
			return i < len(whole) && whole[i].Valid && !strings.HasSuffix(whole[i].String, "T00:00:00Z")
		}
		if types[c.name].base == "date" && slices.ContainsFunc(rows, notADay) {
			return failure.AsPermanent(
				fmt.Errorf("%s.%s is a date, so its time must be midnight in UTC", t.Name, c.name))
		}
	}
	return nil
}

func (db *Database) write(
	ctx context.Context, tx postgres.Querier, t *Table, rows []row, build func(sqlTypes, []row) statement,
) error {
	if len(rows) == 0 {
		return nil
	}
	types, err := db.typesOf(ctx, tx, t)
	if err = cmp.Or(err, t.checkDates(types, rows)); err != nil {
		return err
	}
	s := build(types, rows)
	written, err := postgres.Changed(tx.ExecContext(ctx, s.text, s.args...))
	if err != nil {
		return db.distrust(t, t.withoutSecrets(err))
	}
	if written != int64(len(rows)) { // a trigger or a row security policy has swallowed some
		return fmt.Errorf("a statement that was to save %d rows of %s wrote %d", len(rows), t.Name, written)
	}
	return nil
}
