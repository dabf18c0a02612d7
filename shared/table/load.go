package table

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"uuid"

	"orderflow/shared/failure"
	"orderflow/shared/postgres"
)

// Lock reads and locks the rows that the accesses declare, with one query for each table that any of them uses.
func (db *Database) Lock(ctx context.Context, tx postgres.Querier, d *Declaration, all []Access) (*State, error) {
	return db.load(ctx, tx, d, all, true)
}

// Peek is Lock with no locks, and needs no transaction.
func (db *Database) Peek(ctx context.Context, pool postgres.Querier, d *Declaration, all []Access) (*State, error) {
	return db.load(ctx, pool, d, all, false)
}

func (db *Database) load(
	ctx context.Context, tx postgres.Querier, d *Declaration, all []Access, lock bool,
) (_ *State, err error) {
	s := d.New()
	defer catch(&err)
	defer s.leave()
	for i, c := range s.tables {
		c.loaded, c.edited = map[lookup]bool{}, map[string]original{}
		for _, access := range all {
			s.enter(access, i+1)
			maps.Copy(c.loaded, c.scope.declared)
		}
		if len(c.loaded) == 0 {
			continue
		}
		if err := db.fill(ctx, tx, c, lock && !c.table.readOnly); err != nil {
			return nil, err
		}
	}
	if d.clock >= 0 { // after the locks, so that a row's times never run backwards
		var now time.Time
		if err := tx.QueryRowContext(ctx, `SELECT clock_timestamp()`).Scan(&now); err != nil {
			return nil, err
		}
		s.SetClock(now)
	}
	return s, nil
}

func (db *Database) fill(ctx context.Context, tx postgres.Querier, c *contents, lock bool) error {
	types, err := db.typesOf(ctx, tx, c.table)
	if err != nil {
		return err
	}
	var lookups []lookup
	for by := range c.loaded {
		if possible, err := c.table.checkUUIDs(types, by); err != nil {
			return err
		} else if possible {
			lookups = append(lookups, by)
		}
	}
	if len(lookups) == 0 {
		return nil
	}
	found, err := c.table.query(ctx, tx, c.table.find(types, lookups, lock))
	if err != nil {
		return db.distrust(c.table, err)
	}
	for _, whole := range found {
		key := c.add(whole)
		asked := c.table.covers(c.loaded, key) ||
			slices.ContainsFunc(c.layout.uniqueValues(c.rows[key]), func(by lookup) bool { return c.loaded[by] })
		if !asked { // as in a column of type citext or char(n). The rule would be told that there is no such row.
			return failure.AsPermanent(fmt.Errorf("used a key of %s that the database spells differently", c.name()))
		}
	}
	return nil
}

// checkUUIDs says that no row is possible if a column of UUIDs is asked for other text. It refuses a UUID in any
// spelling but the one in which PostgreSQL would return it.
func (t *Table) checkUUIDs(types sqlTypes, by lookup) (possible bool, _ error) {
	for i, part := range splitKey(by.value) {
		c := t.soughtColumn(by.column)
		if by.column == byKey {
			c = t.keys[i]
		}
		if types[c.name].base != "uuid" {
			continue
		}
		if parsed, err := uuid.Parse(part); err != nil {
			return false, nil //nolint:nilerr // that is the answer
		} else if parsed.String() != part {
			return false, failure.AsPermanent(fmt.Errorf("needs a UUID in lower case for %s of %s", c.name, t.Name))
		}
	}
	return true, nil
}

// query returns rows that have a cell for each of the table's columns.
func (t *Table) query(ctx context.Context, db postgres.Querier, s statement) ([]row, error) {
	width := len(t.keys) + len(t.values)
	return postgres.All(ctx, db, func(whole *row) []any {
		*whole = make(row, width)
		targets := make([]any, width)
		for i := range targets {
			targets[i] = &(*whole)[i]
		}
		return targets
	}, s.text, s.args...)
}

// add takes in a row as query returned it.
func (c *contents) add(whole row) (key string) {
	if c.table.appendOnly() {
		c.appended = append(c.appended, whole)
		return ""
	}
	parts := make([]string, len(c.table.keys))
	for i := range parts {
		parts[i] = whole[i].String
	}
	key = strings.Join(parts, keySeparator)
	c.set(key, whole[len(parts):])
	return key
}
