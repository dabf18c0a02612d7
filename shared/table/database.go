package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/lib/pq"

	"orderflow/shared/postgres"
)

// Database remembers the column types of one database, which the statements need. Its zero value is ready to use.
type Database struct {
	types sync.Map // from *Table to sqlTypes
}

// sqlTypes holds a table's columns by name.
type sqlTypes map[string]sqlType

type sqlType struct {
	// name has no length or precision, since a cast to varchar(5) would cut a longer text short.
	name string
	// base is the type's short name, past any domain, or else the name of its family, as in codec.fits.
	base                     string
	whole, notNull, computed bool
}

func (db *Database) typesOf(ctx context.Context, tx postgres.Querier, t *Table) (sqlTypes, error) {
	if known, ok := db.types.Load(t); ok {
		return known.(sqlTypes), nil
	}
	types, err := t.readTypes(ctx, tx)
	if err == nil {
		db.types.Store(t, types)
	}
	return types, err
}

// distrust forgets a table's types after a statement has failed, since a migration may have changed them.
func (db *Database) distrust(t *Table, err error) error {
	if !postgres.Is(err, "unique_violation", "lock_not_available") {
		db.types.Delete(t)
	}
	return err
}

// readTypes fails if the table or one of its declared columns is missing.
func (t *Table) readTypes(ctx context.Context, db postgres.Querier) (sqlTypes, error) {
	type found struct {
		column string
		sqlType
	}
	fields := func(f *found) []any { return []any{&f.column, &f.name, &f.base, &f.whole, &f.notNull, &f.computed} }
	all, err := postgres.All(ctx, db, fields, `
		SELECT attname, format_type(atttypid, -1),
			CASE t.typcategory WHEN 'S' THEN 'text' WHEN 'E' THEN 'enum' WHEN 'A' THEN 'array'
				ELSE coalesce(base.typname, t.typname) END,
			format_type(atttypid, atttypmod) !~ ',[1-9]', attnotnull, attgenerated <> '' OR attidentity = 'a'
		FROM pg_attribute JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_type base ON base.oid = t.typbasetype
		WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped`, t.sqlName())
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("the table %q does not exist", t.Name)
	}
	types := sqlTypes{}
	for _, f := range all {
		types[f.column] = f.sqlType
	}
	for _, c := range t.checkedColumns() {
		if _, exists := types[c.name]; !exists {
			err = errors.Join(err, fmt.Errorf("the table %q has no column %q", t.Name, c.name))
		}
	}
	return types, err
}

func (t *Table) checkedColumns() []column {
	if t.updated == "" {
		return t.columns()
	}
	updated, _ := newColumn(timeType, t.updated, nil) // it has no options
	return append(t.columns(), updated)
}

// Check compares a declaration with the database. It names each missing table, missing column and type that does not
// fit, and each key that the database does not keep unique.
func (d *Declaration) Check(ctx context.Context, db postgres.Querier) error {
	var problems []error
	for _, t := range d.Tables {
		types, err := t.readTypes(ctx, db)
		for i, c := range t.checkedColumns() {
			if stored, exists := types[c.name]; exists {
				problems = append(problems, t.checkFit(c, stored, i >= len(t.keys)))
			}
		}
		if err == nil && !t.readOnly && !t.appendOnly() {
			err = t.checkUnique(ctx, db)
		}
		problems = append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return fmt.Errorf("%s does not match the database: %w", d, err)
	}
	return nil
}

func (t *Table) checkFit(c column, stored sqlType, isValue bool) error {
	wholeNumeric := stored.base == "numeric" && stored.whole && slices.Contains(c.codec.fits, "whole numeric")
	switch {
	case !slices.Contains(c.codec.fits, stored.base) && !wholeNumeric:
		hint := ""
		if c.codec == jsonCodec && stored.base == "array" {
			hint = "; for an array, add the option array to its tag"
		}
		return fmt.Errorf("%s.%s is of type %s, which does not fit %s%s", t.Name, c.name, stored.name, c.goType, hint)
	case c.zeroIsNull && stored.notNull:
		return fmt.Errorf("%s.%s is NOT NULL, but its tag has the option null", t.Name, c.name)
	case stored.computed && isValue && !c.readOnly && !t.readOnly && named(t.keys, c.name) < 0:
		return fmt.Errorf("%s.%s is generated, so its tag needs the option readonly", t.Name, c.name)
	}
	return nil
}

// checkUnique demands the indexes that stop two replicas from both inserting a row.
func (t *Table) checkUnique(ctx context.Context, db postgres.Querier) error {
	indexes, err := postgres.All(ctx, db, postgres.Column[pq.StringArray], `
		SELECT array_agg(attname) FROM pg_index
		JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey[0:indnkeyatts - 1])
		WHERE indrelid = to_regclass($1) AND indisunique AND indisvalid AND indexprs IS NULL
		GROUP BY indexrelid, pg_get_expr(indpred, indrelid)
		HAVING coalesce(pg_get_expr(indpred, indrelid) = format('(%I IS NOT NULL)', min(attname::text)), true)`,
		t.sqlName())
	if err != nil {
		return err
	}
	needed := [][]column{t.keys}
	for _, c := range t.values {
		if c.unique {
			needed = append(needed, []column{c})
		}
	}
	for _, columns := range needed {
		if !slices.ContainsFunc(indexes, func(index pq.StringArray) bool {
			return !slices.ContainsFunc(index, func(name string) bool { return named(columns, name) < 0 })
		}) {
			err = errors.Join(err, fmt.Errorf("%s needs a primary key or a unique index on %s, or two replicas "+
				"could both insert one row", t.Name, names(columns)))
		}
	}
	return err
}
