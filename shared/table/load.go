package table

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
	"uuid"

	"github.com/lib/pq"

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
		c.loaded, c.edited = make(map[lookup]bool, len(all)), make(map[string]original, len(all))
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
	find := c.table.find(types, lookups, lock)
	found, err := c.table.query(ctx, tx, find)
	// A query that waits for a lock sees what the other transaction has changed, but not the rows that it has added.
	// So a subject's rows are read again, until they are all locked.
	for settled := !lock || !c.table.hasRowsPerSubject(); !settled && err == nil; {
		before := found
		found, err = c.table.query(ctx, tx, find)
		settled = slices.EqualFunc(before, found, slices.Equal)
	}
	if err != nil {
		return db.distrust(c.table, err)
	}
	for _, whole := range found {
		c.add(whole)
	}
	return nil
}

func (t *Table) hasRowsPerSubject() bool { return t.subject >= 0 && len(t.keys) > 1 }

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
	found, err := postgres.All(ctx, db, func(whole *row) []any {
		*whole = make(row, width)
		targets := make([]any, width)
		for i := range targets {
			targets[i] = (*scanned)(&(*whole)[i])
		}
		return targets
	}, s.text, s.args...)
	return found, t.withoutSecrets(err)
}

// scanned is a cell that takes a time in UTC. In another zone, RFC 3339 would drop the seconds of an old date's offset.
type scanned cell

func (s *scanned) Scan(value any) error {
	if moment, isTime := value.(time.Time); isTime {
		value = moment.UTC()
	}
	return (*cell)(s).Scan(value)
}

// withoutSecrets replaces the errors in which PostgreSQL quotes a value, since they end up in logs and dead letters.
func (t *Table) withoutSecrets(err error) error {
	const dataException = "22"
	refusal, isRefusal := errors.AsType[*pq.Error](err)
	if isRefusal && refusal.Code.Class() == dataException &&
		slices.ContainsFunc(t.columns(), func(c column) bool { return c.secret }) {
		return fmt.Errorf("a value does not fit its column in %s: %s", t.Name, refusal.Code.Name())
	}
	return err
}

// add takes in a row as query returned it.
func (c *contents) add(whole row) {
	if c.table.appendOnly() {
		c.appended = append(c.appended, whole)
		return
	}
	key, values := joinKey(whole[:len(c.table.keys)]), whole[len(c.table.keys):]
	if c.rows[key] != nil { // a read-only table may be a view, so it needs no unique index
		panic(stop{fmt.Errorf("%s has several rows with the same %s", c.name(), names(c.table.keys))})
	}
	asked := c.loaded == nil || c.table.covers(c.loaded, key) ||
		slices.ContainsFunc(c.layout.uniqueValues(values), func(by lookup) bool { return c.loaded[by] })
	if !asked { // as in a column of type citext or char(n). Get would say that there is no such row.
		panic(mistake("used a key of %s that the database spells differently", c.name()))
	}
	c.set(key, values)
}
