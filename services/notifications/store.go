package notifications

import (
	"context"
	"slices"
	"strings"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

const columns = `order_id, kind, recipient, subject, body, to_send, created_at, sent_at`

func (e *Email) composed() []any {
	return []any{&e.OrderID, &e.Kind, &e.To, &e.Subject, &e.Body, &e.ToSend}
}
func (e *Email) columns() []any { return append(e.composed(), &e.CreatedAt, &e.SentAt) }

// Lock implements service.State. It finds all of an order's e-mails, by the id that begins each key.
func (m *Mailbox) Lock(ctx context.Context, tx service.Querier, inputs []service.Input) error {
	keys := service.Subjects[string](inputs)
	for i, input := range inputs {
		if event, ok := input.(events.Event); ok {
			keys[i] = keyOf(event)
		}
	}
	return m.Emails.Lock(ctx, tx, keys, (*Email).columns, `
		SELECT order_id || ' ' || kind, `+columns+` FROM emails
		WHERE order_id = ANY (ARRAY(SELECT left(unnest($1::text[]), 36)::uuid)) ORDER BY order_id, kind FOR UPDATE`)
}

// Save implements service.State.
func (m *Mailbox) Save(ctx context.Context, tx service.Querier) error {
	return m.Emails.Insert(ctx, tx, (*Email).composed, `
		INSERT INTO emails (order_id, kind, recipient, subject, body, to_send)
		SELECT id, kind, recipient, subject, body, to_send
		FROM unnest($1::text[], $2::uuid[], $3::text[], $4::text[], $5::text[], $6::text[], $7::boolean[])
			AS new (key, id, kind, recipient, subject, body, to_send)`)
}

// Describe implements service.Describer.
func (m *Mailbox) Describe(id string) string {
	var subjects []string
	for _, email := range m.Emails.All() {
		if string(email.OrderID) == id {
			subjects = append(subjects, "“"+email.Subject+"”")
		}
	}
	slices.Sort(subjects)
	return strings.Join(subjects, ", ")
}

// Emails reads an order's e-mails, oldest first.
func Emails(ctx context.Context, db service.Querier, id events.OrderID) ([]Email, error) {
	return postgres.All(ctx, db, (*Email).columns,
		`SELECT `+columns+` FROM emails WHERE order_id = $1 ORDER BY created_at, kind DESC`, id)
}
