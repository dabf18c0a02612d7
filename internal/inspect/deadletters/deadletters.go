// Package deadletters lists, replays and discards the dead letters of all services.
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

	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/client"
	"orderflow/kit"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
)

// The sides on which a message can fail: a service's own event, or one that it received.
const (
	Publish = "publish"
	Handle  = "handle"
)

// Letter is a message that needs an operator.
type Letter struct {
	ID      string    `json:"id"`
	Style   kit.Style `json:"style"`
	Service string    `json:"service"`
	Side    string    `json:"side"`
	Type    string    `json:"type"`
	EventID string    `json:"event_id"`
	Subject string    `json:"subject"`
	// OrderID is the Subject, in a system of orders.
	OrderID  string    `json:"order_id"`
	Error    string    `json:"error"`
	Attempts int       `json:"attempts"`
	DeadAt   time.Time `json:"dead_at,omitzero"`
	// Raw is the message's bytes, less any payment token, and Body the same if it is text. Only Find fills them.
	Raw  []byte `json:"raw,omitempty"`
	Body string `json:"body,omitempty"`

	system *client.System
	seq    int64
	head   events.Head
}

// ID names the dead letter in an outbox row, such as billing-12 or temporal.billing-12.
func ID(style kit.Style, service string, seq int64) string {
	return prefix(style, service) + strconv.FormatInt(seq, 10)
}

func prefix(style kit.Style, service string) string {
	if style == kit.Choreography {
		return service + "-"
	}
	return string(style) + "." + service + "-"
}

func read(ctx context.Context, system *client.System, service, body, where string, arg int64) ([]Letter, error) {
	fields := func(l *Letter) []any {
		return []any{
			&l.seq, &l.Side, &l.Type, &l.EventID, &l.Subject, &l.Error, &l.Attempts, postgres.AsJSON(&l.DeadAt), &l.Raw,
		}
	}
	letters, err := postgres.All(ctx, system.DB(service), fields, `
		SELECT seq, CASE WHEN received IS NULL THEN '`+Publish+`' ELSE '`+Handle+`' END, type, event_id, aggregate,
			last_error, attempts, to_json(dead_at), `+body+` FROM outbox WHERE `+where, arg)
	if client.NeverStarted(err) {
		return nil, nil
	}
	for i := range letters {
		l := &letters[i]
		l.ID, l.Style, l.Service, l.system = ID(system.Style, service, l.seq), system.Style, service, system
		if system.Noun() == "order" {
			l.OrderID = l.Subject
		}
	}
	return letters, err
}

// List returns the oldest dead letters, up to limit for each service.
func List(ctx context.Context, systems []*client.System, limit int64) ([]Letter, error) {
	return list(ctx, systems, `dead_at IS NOT NULL ORDER BY seq LIMIT $1`, limit)
}

// Retrying returns the messages that have failed and will be tried again, replayed ones among them.
func Retrying(ctx context.Context, systems []*client.System, limit int64) ([]Letter, error) {
	return list(ctx, systems, `published_at IS NULL AND dead_at IS NULL AND failures > 0 ORDER BY seq LIMIT $1`, limit)
}

func list(ctx context.Context, systems []*client.System, where string, limit int64) ([]Letter, error) {
	all := []Letter{}
	for _, system := range systems {
		for _, svc := range system.Topology().Services {
			letters, err := read(ctx, system, svc.Name, `NULL::bytea`, where, limit)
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
		for _, svc := range system.Topology().Services {
			number, ours := strings.CutPrefix(httpapi.Fold(id), httpapi.Fold(prefix(system.Style, svc.Name)))
			seq, err := strconv.ParseUint(number, 10, 63)
			if !ours || err != nil {
				continue
			}
			found, err := read(ctx, system, svc.Name, outbox.BodyColumn,
				`seq = $1 AND last_error IS NOT NULL`, int64(seq))
			if err != nil {
				return Letter{}, err
			}
			for _, letter := range found {
				envelope, _ := events.Open(letter.Raw)
				letter.head, letter.Raw = envelope.Head, WithoutSecrets(letter.Raw)
				if utf8.Valid(letter.Raw) {
					letter.Body = string(letter.Raw)
				}
				return letter, nil
			}
		}
	}
	return Letter{}, httpapi.Refuse(http.StatusNotFound,
		"there is no dead letter %q; %s shows them", id, term.Command("dlq list"))
}

// Replay tries the message again, and returns 0 if that was done already. It is safe at any time:
// a handler ignores what its subject has moved past.
func (l Letter) Replay(ctx context.Context) (int64, error) {
	return outbox.Replay(ctx, l.system.DB(l.Service), l.seq)
}

// ReplayAll replays every dead letter, and returns how many.
func ReplayAll(ctx context.Context, systems []*client.System) (int64, error) {
	return client.InEachOutbox(systems, func(db *sql.DB) (int64, error) { return outbox.Replay(ctx, db, 0) })
}

// ReplayLike replays every dead letter of the same service, side and Cause, and returns how many.
func (l Letter) ReplayLike(ctx context.Context) (int64, error) {
	return outbox.ReplayWhere(ctx, l.system.DB(l.Service),
		`(received IS NULL) = $1 AND replace(last_error, aggregate, $2) = $3`, l.Side == Publish, itsSubject, l.Cause())
}

const itsSubject = "(its id)"

// Cause is the error without the subject, so that like failures read alike.
func (l Letter) Cause() string {
	if l.Subject == "" {
		return l.Error
	}
	return strings.ReplaceAll(l.Error, l.Subject, itsSubject)
}

// Printable is the body if it is text, and otherwise its bytes with escapes.
func (l Letter) Printable() string {
	if l.Body != "" {
		return l.Body
	}
	return strconv.Quote(string(l.Raw))
}
