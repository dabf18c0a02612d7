// Package deadletters lists and mends the dead letters of all services.
package deadletters

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"orderflow/internal/inspect/client"
	"orderflow/internal/styles"
	"orderflow/shared/httpapi"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
)

// Letter is a message that needs an operator.
type Letter struct {
	ID      string       `json:"id"`
	Style   styles.Style `json:"style"`
	Service string       `json:"service"`
	// Side is "handle" for a message that the service received, and "publish" for its own event.
	Side     string    `json:"side"`
	Type     string    `json:"type"`
	EventID  string    `json:"event_id"`
	OrderID  string    `json:"order_id"`
	Error    string    `json:"error"`
	Attempts int       `json:"attempts"`
	DeadAt   time.Time `json:"dead_at,omitzero"`
	// Raw is the message's bytes, and Body the same as text if it is text. Only Find fills them.
	Raw  []byte `json:"raw,omitempty"`
	Body string `json:"body,omitempty"`

	system *client.System
	seq    int64
}

// ID names the dead letter in an outbox row, such as billing-12 or temporal.billing-12.
func ID(style styles.Style, service string, seq int64) string {
	return prefix(style, service) + strconv.FormatInt(seq, 10)
}

func prefix(style styles.Style, service string) string {
	if style == styles.Choreography {
		return service + "-"
	}
	return string(style) + "." + service + "-"
}

func read(ctx context.Context, system *client.System, service, body, where string, arg int64) ([]Letter, error) {
	fields := func(l *Letter) []any {
		return []any{
			&l.seq, &l.Side, &l.Type, &l.EventID, &l.OrderID, &l.Error, &l.Attempts, postgres.AsJSON(&l.DeadAt), &l.Raw,
		}
	}
	letters, err := postgres.All(ctx, system.DB(service), fields, `
		SELECT seq, CASE WHEN received IS NULL THEN 'publish' ELSE 'handle' END, type, event_id, aggregate,
			last_error, attempts, to_json(dead_at), `+body+` FROM outbox WHERE `+where, arg)
	if client.NeverStarted(err) {
		return nil, nil
	}
	for i := range letters {
		l := &letters[i]
		l.ID, l.Style, l.Service, l.system = ID(system.Style, service, l.seq), system.Style, service, system
	}
	return letters, err
}

// List returns the oldest dead letters, up to limit for each service.
func List(ctx context.Context, systems []*client.System, limit int64) ([]Letter, error) {
	all := []Letter{}
	for _, system := range systems {
		for _, svc := range system.Topology.Services {
			const oldest = `dead_at IS NOT NULL ORDER BY seq LIMIT $1`
			letters, err := read(ctx, system, svc.Name, `NULL::bytea`, oldest, limit)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", svc.Name, err)
			}
			all = append(all, letters...)
		}
	}
	return all, nil
}

// Find returns a dead letter with its bytes. One that has been replayed has no DeadAt.
func Find(ctx context.Context, systems []*client.System, id string) (Letter, error) {
	for _, system := range systems {
		for _, svc := range system.Topology.Services {
			number, ours := strings.CutPrefix(httpapi.Fold(id), prefix(system.Style, svc.Name))
			seq, err := strconv.ParseInt(number, 10, 64)
			if !ours || err != nil {
				continue
			}
			found, err := read(ctx, system, svc.Name, outbox.BodyColumn, `seq = $1 AND last_error IS NOT NULL`, seq)
			if err != nil {
				return Letter{}, err
			}
			for _, letter := range found {
				if utf8.Valid(letter.Raw) {
					letter.Body = string(letter.Raw)
				}
				return letter, nil
			}
		}
	}
	return Letter{}, httpapi.Refuse(http.StatusNotFound,
		"there is no dead letter %q; `orderflow dlq list` shows them", id)
}

// Replay tries the message again, and returns 0 if that was done already. It is safe at any time:
// a handler ignores what its order has moved past.
func (l Letter) Replay(ctx context.Context) (int64, error) {
	return outbox.Replay(ctx, l.system.DB(l.Service), l.seq)
}

// ReplayAll replays every dead letter, and returns how many.
func ReplayAll(ctx context.Context, systems []*client.System) (int64, error) {
	return client.InEachOutbox(systems, func(db *sql.DB) (int64, error) { return outbox.Replay(ctx, db, 0) })
}

// Cause is the error without the order's id, so that like failures read alike.
func (l Letter) Cause() string {
	if l.OrderID == "" {
		return l.Error
	}
	return strings.ReplaceAll(l.Error, l.OrderID, "(its order)")
}

// Printable is the body if it is text, and otherwise its bytes with escapes.
func (l Letter) Printable() string {
	if l.Body != "" {
		return l.Body
	}
	return strconv.Quote(string(l.Raw))
}

// Discard deletes the message. If its order may still need it, that takes force.
func (l Letter) Discard(ctx context.Context, force bool) error {
	if l.DeadAt.IsZero() {
		return httpapi.Refuse(http.StatusConflict, "%s has been replayed, and is a dead letter no more", l.ID)
	}
	if id, notAnOrder := httpapi.OrderID("subject", l.OrderID); notAnOrder == nil && !force {
		order, err := l.system.Order(ctx, id)
		if err == nil && (!order.Status.Final() || l.Service == "notifications") {
			return httpapi.Refuse(http.StatusConflict, "order %s (%s) may need this message to finish or to get "+
				"its e-mail: replay it, or discard it with --force", id, order.Status)
		} else if err != nil && !httpapi.HasStatus(err, http.StatusNotFound) {
			return err
		}
	}
	return outbox.Discard(ctx, l.system.DB(l.Service), l.seq)
}
