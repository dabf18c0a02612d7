package audit

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/lib/pq"

	"orderflow/internal/inspect/client"
	"orderflow/internal/stack/manifest"
	"orderflow/services/billing"
	"orderflow/services/orders"
	"orderflow/shared/events"
)

// Facts is what all the databases and the gateway's ledger say about one order id.
type Facts struct {
	ID events.OrderID
	// Status is empty if orders does not know the id.
	Status     orders.Status
	Reason     events.Reason
	TotalCents int64

	Charges                     int
	ChargedCents, RefundedCents int64

	Payment   billing.Status
	Confirmed bool // payment.confirmed was emitted
	Shipped   bool
	Emails    pq.StringArray
}

// source is one table, read in the order of its order ids.
type source struct {
	part, query, key string
	fields           func(*Facts) []any
}

// Orders comes first, so that its snapshot is the oldest: whatever led to a status is in the others.
var sources = []source{
	{
		part: "orders", key: "id",
		query:  `SELECT id, status, coalesce(reason, ''), total_cents FROM orders WHERE %s ORDER BY 1`,
		fields: func(f *Facts) []any { return []any{&f.Status, &f.Reason, &f.TotalCents} },
	},
	{
		part: manifest.Gateway, key: "order_id",
		query: `
			SELECT order_id, cardinality(charge_keys), amount_cents, refunded_cents
			FROM ledger WHERE %s ORDER BY 1`,
		fields: func(f *Facts) []any { return []any{&f.Charges, &f.ChargedCents, &f.RefundedCents} },
	},
	{
		part: "billing", key: "order_id",
		query:  `SELECT order_id, status, confirmed FROM payments WHERE %s ORDER BY 1`,
		fields: func(f *Facts) []any { return []any{&f.Payment, &f.Confirmed} },
	},
	{
		part: "fulfillment", key: "order_id",
		query:  `SELECT order_id, shipment_id IS NOT NULL FROM decisions WHERE %s ORDER BY 1`,
		fields: func(f *Facts) []any { return []any{&f.Shipped} },
	},
	{
		part: "notifications", key: "order_id",
		// An e-mail is stored before it is sent. It does not count while its sending is under way or parked.
		query: `
			SELECT order_id, array_agg(kind) FROM emails
			WHERE %s AND coalesce(sending_until < now(), true) AND NOT EXISTS (
				SELECT FROM outbox WHERE aggregate = order_id::text AND type = kind AND sent_at IS NULL
					AND NOT EXISTS (SELECT FROM inbox WHERE event_id = outbox.event_id))
			GROUP BY 1 ORDER BY 1`,
		fields: func(f *Facts) []any { return []any{&f.Emails} },
	},
}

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

// scan merges the sources, holding one row of each, and calls visit for each of the ids, or for
// every id if there are none.
func scan(ctx context.Context, system *client.System, ids pq.StringArray, visit func(Facts) error) error {
	var cursors []*cursor
	for _, s := range sources {
		query, args := fmt.Sprintf(s.query, "true"), []any{}
		if ids != nil {
			query, args = fmt.Sprintf(s.query, s.key+" = ANY ($1)"), []any{ids}
		}
		rows, err := system.DB(s.part).QueryContext(ctx, query, args...) //nolint:rowserrcheck // advance does
		if client.NeverStarted(err) {
			continue
		} else if err != nil {
			return fmt.Errorf("reading %s: %w", s.part, err)
		}
		defer rows.Close()
		c := &cursor{source: s, rows: rows}
		c.idOnly = []any{&c.id}
		for range s.fields(&Facts{}) {
			c.idOnly = append(c.idOnly, new(any))
		}
		cursors = append(cursors, c)
		if err := c.advance(); err != nil {
			return fmt.Errorf("reading %s: %w", s.part, err)
		}
	}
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
			scanErr := c.rows.Scan(append([]any{&c.id}, c.fields(&facts)...)...)
			if err := errors.Join(scanErr, c.advance()); err != nil {
				return fmt.Errorf("reading %s: %w", c.part, err)
			}
		}
		if err := visit(facts); err != nil {
			return err
		}
	}
}
