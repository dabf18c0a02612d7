package orders

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

// Order is an order as the API shows it.
type Order struct {
	ID events.OrderID `json:"id"`
	Progress
	TotalCents      int64      `json:"total_cents"`
	Items           []Line     `json:"items"`
	CustomerEmail   string     `json:"customer_email"`
	ShippingAddress string     `json:"shipping_address"`
	CreatedAt       time.Time  `json:"created_at"`
	FinishedAt      *time.Time `json:"finished_at"`
}

// Line is an item at the price for which it was sold.
type Line struct {
	events.Item
	UnitPriceCents int64 `json:"unit_price_cents"`
}

// Page is part of a list of orders. NextCursor is empty on the last one.
type Page struct {
	Orders     []Order `json:"orders"`
	NextCursor string  `json:"next_cursor,omitempty"`
}

const orderColumns = `id, status, coalesce(reason, ''), payment_step, fulfillment_step, total_cents, items,
	customer_email, shipping_address, created_at, finished_at`

func (o *Order) fields() []any {
	return []any{&o.ID, &o.Status, &o.Reason, &o.Steps.Payment, &o.Steps.Fulfillment, &o.TotalCents, postgres.AsJSON(&o.Items),
		&o.CustomerEmail, &o.ShippingAddress, &o.CreatedAt, &o.FinishedAt}
}

// Find reads one order.
func Find(ctx context.Context, db service.Querier, id events.OrderID) (order Order, _ error) {
	err := db.QueryRowContext(ctx, `SELECT `+orderColumns+` FROM orders WHERE id = $1`, id).Scan(order.fields()...)
	if errors.Is(err, sql.ErrNoRows) {
		err = httpapi.Refuse(http.StatusNotFound, "there is no order %s", id).At("id")
	}
	return order, err
}

// Contents is the order's items in a line.
func (o Order) Contents() string {
	lines := make([]string, len(o.Items))
	for i, line := range o.Items {
		lines[i] = fmt.Sprintf("%d x %s", line.Quantity, line.SKU)
	}
	return strings.Join(lines, ", ")
}

// Query selects a Page: up to Limit orders older than Cursor. An empty Status matches all.
type Query struct {
	Status Status
	Limit  int
	Cursor events.OrderID
}

// ParseQuery reads a Query as people type it. Each part is optional.
func ParseQuery(status, limit, cursor string) (q Query, err error) {
	const maxLimit = 1000
	if q.Status = Status(httpapi.Fold(status)); q.Status != "" && !slices.Contains(Statuses, q.Status) {
		return q, httpapi.Refuse(http.StatusBadRequest, "status must be one of %v", Statuses).At("status")
	}
	if q.Limit, err = strconv.Atoi(cmp.Or(strings.TrimSpace(limit), "50")); err != nil || q.Limit < 1 || q.Limit > maxLimit {
		return q, httpapi.Refuse(http.StatusBadRequest, "limit must be from 1 to %d", maxLimit).At("limit")
	}
	q.Cursor, err = httpapi.OrderID("cursor", cmp.Or(cursor, uuid.Max.String()))
	return q, err
}

// List reads orders newest first, which for UUIDv7 is the order of their ids.
func List(ctx context.Context, db service.Querier, q Query) (Page, error) {
	filter := `status = $1`
	if q.Status == "" {
		filter = `$1 = ''`
	}
	found, err := postgres.All(ctx, db, (*Order).fields, `SELECT `+orderColumns+` FROM orders WHERE `+filter+` AND id < $2 ORDER BY id DESC LIMIT $3`,
		q.Status, q.Cursor, q.Limit+1)
	if len(found) > q.Limit {
		return Page{found[:q.Limit], string(found[q.Limit-1].ID)}, err
	}
	return Page{Orders: found}, err
}
