package orders

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"uuid"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

// Page is part of a list of orders. NextCursor is empty on the last one.
type Page struct {
	Orders     []Order `json:"orders"`
	NextCursor string  `json:"next_cursor,omitempty"`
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
	q.Status = Status(httpapi.Fold(status))
	if q.Status != "" && !slices.Contains(Statuses, q.Status) {
		return q, httpapi.Refuse(http.StatusBadRequest, "status must be one of %v", Statuses).At("status")
	}
	q.Limit, err = strconv.Atoi(cmp.Or(strings.TrimSpace(limit), "50"))
	if err != nil || q.Limit < 1 || q.Limit > maxLimit {
		return q, httpapi.Refuse(http.StatusBadRequest, "limit must be from 1 to %d", maxLimit).At("limit")
	}
	q.Cursor, err = httpapi.UUID[events.OrderID]("cursor", cmp.Or(cursor, uuid.Max().String()))
	return q, err
}

// List reads orders newest first, which for UUIDv7 is the sequence of their ids.
func List(ctx context.Context, db service.Querier, q Query) (Page, error) {
	// Only the index on (status, id) gives this sequence. With status = $1 the planner may walk all ids instead.
	filter := `status >= $1 AND (status, id) < ($1, $2) ORDER BY status DESC, id DESC`
	if q.Status == "" {
		filter = `$1 = '' AND id < $2 ORDER BY id DESC`
	}
	ids, err := postgres.All(ctx, db, postgres.Column[string],
		`SELECT id FROM orders WHERE `+filter+` LIMIT $3`, q.Status, q.Cursor, q.Limit+1)
	if err != nil {
		return Page{}, err
	}
	page := Page{Orders: []Order{}}
	if len(ids) > q.Limit {
		ids, page.NextCursor = ids[:q.Limit], ids[q.Limit-1]
	}
	shop, err := service.Store{Querier: db}.Read[Shop](ctx, ids...)
	if err != nil {
		return Page{}, err
	}
	for _, id := range ids { // an order may have left the status between the two queries
		record, exists := shop.Orders.Get(events.OrderID(id))
		if exists && (q.Status == "" || record.Status == q.Status) {
			page.Orders = append(page.Orders, record.Order)
		}
	}
	return page, nil
}
