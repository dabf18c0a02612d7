package table

import (
	"context"
	"fmt"
	"maps"
	"slices"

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
		if err := db.write(ctx, tx, c.table, all[i].updated, update); err != nil {
			return err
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

func (db *Database) write(
	ctx context.Context, tx postgres.Querier, t *Table, rows []row, build func(sqlTypes, []row) statement,
) error {
	if len(rows) == 0 {
		return nil
	}
	types, err := db.typesOf(ctx, tx, t)
	if err != nil {
		return err
	}
	s := build(types, rows)
	written, err := postgres.Changed(tx.ExecContext(ctx, s.text, s.args...))
	if err != nil {
		return db.distrust(t, err)
	}
	if written != int64(len(rows)) { // a trigger or a row security policy has swallowed some
		return fmt.Errorf("a statement that was to save %d rows of %s wrote %d", len(rows), t.Name, written)
	}
	return nil
}
