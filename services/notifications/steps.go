package notifications

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

// Email is one message to a customer. An order has at most one of each kind.
type Email struct {
	OrderID   events.OrderID `json:"order_id"`
	Kind      string         `json:"kind"`
	To        string         `json:"to"`
	Subject   string         `json:"subject"`
	Body      string         `json:"body"`
	CreatedAt time.Time      `json:"created_at"`
	SentAt    *time.Time     `json:"sent_at"`
}

// notify makes a handler that stores the e-mail which write composes and, given a mailer, sends it.
func notify[E events.Event](mailer Mailer, write func(E) Email) service.Prepare[E] {
	return func(ctx context.Context, db service.Querier, event E) (service.Step, error) {
		email := write(event)
		email.OrderID, email.Kind = events.OrderID(event.Subject()), event.Type()
		if mailer == nil {
			return func(ctx context.Context, tx *service.Tx) error { return store(ctx, tx, email) }, nil
		}
		// Stored first, so that it can be read while the mail server is away.
		if err := store(ctx, db, email); err != nil {
			return nil, err
		}
		return service.Nothing, send(ctx, db, mailer, email)
	}
}

func store(ctx context.Context, db service.Querier, email Email) error {
	_, err := postgres.Merged(db, `
		INSERT INTO emails (order_id, kind, recipient, subject, body)
		SELECT * FROM unnest($1::uuid[], $2::text[], $3::text[], $4::text[], $5::text[]) ON CONFLICT DO NOTHING`,
		email.OrderID, email.Kind, email.To, email.Subject, email.Body).Run(ctx)
	return err
}

// send takes a lease on the e-mail, so that two copies of its event do not both send it. It records
// the sending itself, because the inbox would drop a copy's step. SMTP cannot deduplicate: a crash
// between the two repeats the mail.
func send(ctx context.Context, db service.Querier, mailer Mailer, email Email) error {
	var sent bool
	err := db.QueryRowContext(ctx, `
		UPDATE emails SET sending_until = CASE WHEN sent_at IS NULL THEN now() + make_interval(secs => $3) END
		WHERE order_id = $1 AND kind = $2 AND (sending_until IS NULL OR sending_until < now())
		RETURNING sent_at IS NOT NULL`, email.OrderID, email.Kind, longestSend.Seconds()).Scan(&sent)
	if errors.Is(err, sql.ErrNoRows) {
		err = failure.AsOutage(errors.New("this e-mail is being sent already"))
	}
	if err != nil || sent {
		return err
	}
	refused := mailer.Send(ctx, email)
	_, err = db.ExecContext(ctx, `
		UPDATE emails SET sending_until = NULL, sent_at = coalesce(sent_at, CASE WHEN $3 THEN now() END)
		WHERE order_id = $1 AND kind = $2`,
		email.OrderID, email.Kind, refused == nil)
	return errors.Join(refused, err)
}

// Emails reads an order's e-mails, oldest first.
func Emails(ctx context.Context, db service.Querier, id events.OrderID) ([]Email, error) {
	fields := func(e *Email) []any {
		return []any{&e.OrderID, &e.Kind, &e.To, &e.Subject, &e.Body, &e.CreatedAt, &e.SentAt}
	}
	return postgres.All(ctx, db, fields, `
		SELECT order_id, kind, recipient, subject, body, created_at, sent_at FROM emails
		WHERE order_id = $1 ORDER BY created_at, kind DESC`, id)
}
