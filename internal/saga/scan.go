package saga

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/lib/pq"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
)

// Databases returns a part's database, or nil if the system has no such part.
type Databases func(part string) *sql.DB

// cursor is a source's position. Its id is empty at the end.
type cursor struct {
	source
	rows *sql.Rows
	id   events.OrderID
	// idOnly scans a row without converting its other columns.
	idOnly []any
}

func (c *cursor) advance() error {
	c.id = ""
	if !c.rows.Next() {
		return c.rows.Err()
	}
	return c.rows.Scan(c.idOnly...)
}

// Scan merges the services' tables, holding one row of each, and calls visit for each of the ids that
// any of them knows, or for every id if there are none. The orders are read first, so that their
// snapshot is the oldest: whatever led to a status is in the others.
func (s *Saga) Scan(
	ctx context.Context, style Style, db Databases, ids pq.StringArray, visit func(Facts) error,
) error {
	var cursors []*cursor
	for _, each := range s.sources {
		if s.NewState(style, each.part) == nil {
			continue
		}
		where, args := "", []any{}
		if ids != nil {
			where, args = "WHERE order_id = ANY ($1)", []any{ids}
		}
		query := `SELECT * FROM (` + each.query + `) AS source ` + where + ` ORDER BY order_id`
		rows, err := db(each.part).QueryContext(ctx, query, args...) //nolint:rowserrcheck // advance does
		if err != nil {
			return fmt.Errorf("reading %s: %w", each.part, err)
		}
		defer rows.Close()
		c := &cursor{source: each, rows: rows}
		c.idOnly = []any{&c.id}
		for range each.columns(&Facts{}) {
			c.idOnly = append(c.idOnly, unread{})
		}
		cursors = append(cursors, c)
		if err := c.advance(); err != nil {
			return fmt.Errorf("reading %s: %w", each.part, err)
		}
	}
	return merge(cursors, visit)
}

type unread struct{}

func (unread) Scan(any) error { return nil }

func merge(cursors []*cursor, visit func(Facts) error) error {
	for {
		var facts Facts
		for _, c := range cursors {
			if c.id != "" && (facts.ID == "" || c.id < facts.ID) {
				facts.ID = c.id
			}
		}
		if facts.ID == "" {
			return nil
		}
		for _, c := range cursors {
			if c.id != facts.ID {
				continue
			}
			scanErr := c.rows.Scan(append([]any{&c.id}, c.columns(&facts)...)...)
			if err := errors.Join(scanErr, c.advance()); err != nil {
				return fmt.Errorf("reading %s: %w", c.part, err)
			}
		}
		if err := visit(facts); err != nil {
			return err
		}
	}
}

// Shelves reads all the stock, from one snapshot.
func (s *Saga) Shelves(ctx context.Context, db Databases) ([]Shelf, error) {
	fields := func(shelf *Shelf) []any { return []any{&shelf.SKU, &shelf.Supplied, &shelf.Taken, &shelf.Available} }
	shelves, err := postgres.All(ctx, db(s.Stockroom), fields, s.shelves)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", s.Stockroom, err)
	}
	return shelves, nil
}

// shelvesLessWhat returns the query for Shelves, given one for the orders that have taken from them.
func shelvesLessWhat(taken string) string {
	return `
		SELECT sku, coalesce(supplied, 0), coalesce(taken, 0), coalesce(available, 0)
		FROM stock FULL JOIN (
			SELECT sku, sum(quantity) AS taken
			FROM (` + taken + `) AS orders (contents),
				json_to_recordset(contents -> 'items') AS item (sku text COLLATE "C", quantity bigint)
			GROUP BY sku
		) s USING (sku)`
}
