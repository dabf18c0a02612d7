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

// List reads orders newest first, which for UUIDv7 is the order of their ids.
func List(ctx context.Context, db service.Querier, q Query) (Page, error) {
	// Only the index on (status, id) gives this order. With status = $1 the planner may walk all ids instead.
	filter := `status >= $1 AND (status, id) < ($1, $2) ORDER BY status DESC, id DESC`
	if q.Status == "" {
		filter = `$1 = '' AND id < $2 ORDER BY id DESC`
	}
	found, err := postgres.All(ctx, db, (*Order).fields, `
		SELECT `+orderColumns+` FROM orders WHERE `+filter+` LIMIT $3`,
		q.Status, q.Cursor, q.Limit+1)
	if len(found) > q.Limit {
		return Page{found[:q.Limit], string(found[q.Limit-1].ID)}, err
	}
	return Page{Orders: found}, err
}
