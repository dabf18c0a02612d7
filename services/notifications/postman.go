package notifications

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/reconnect"
	"orderflow/shared/service"
)

const (
	// lease is renewed while a replica waits for the mail server, so another takes over only from a dead one.
	lease = 30 * time.Second
	// maxUnconfirmed bounds the duplicates of one e-mail. SMTP cannot deduplicate, so each sending whose end we
	// did not see may have delivered one.
	maxUnconfirmed = 3
	// Mail servers limit the connections from one client.
	maxConnections = 16
)

// Mailer delivers e-mail.
type Mailer interface {
	// Send fails with ErrMaybeSent if the mail may have been delivered. Any other error means that it was not.
	Send(context.Context, Email) error
}

// ErrMaybeSent is in the error of a sending whose last answer never came.
var ErrMaybeSent = errors.New("the e-mail may have been delivered")

// postman sends the e-mails that the rules have stored.
type postman struct {
	mailer Mailer
	slots  chan struct{}
}

func newPostman(mailer Mailer) postman { return postman{mailer, make(chan struct{}, maxConnections)} }

// send runs for an event and for each duplicate of it. The lease keeps two of them from both sending.
func (p postman) send(ctx context.Context, db service.Store, event events.Event) error {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-time.After(lease):
		return failure.AsLater(errors.New("the mail server is busy with other e-mails"), 0)
	}
	update := func(set string, args ...any) error {
		_, err := db.ExecContext(ctx, `UPDATE emails SET `+set+` WHERE order_id = $1 AND kind = $2`,
			append([]any{event.Subject(), event.Type()}, args...)...)
		return err
	}
	email, tries, err := takeLease(ctx, db, event)
	if err != nil || email.SentAt != nil {
		return err
	}
	if tries > maxUnconfirmed {
		const why = "%w: %d sendings got no last answer. A replay sends it once more"
		return errors.Join(failure.AsPermanent(fmt.Errorf(why, ErrMaybeSent, maxUnconfirmed)),
			update(`sending_until = NULL, unconfirmed = $3`, maxUnconfirmed-1))
	}

	waiting, answered := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for reconnect.Pause(waiting, lease/4) {
			_ = update(`sending_until = now() + make_interval(secs => $3)`, lease.Seconds()) // the next may get through
		}
	})
	refused := p.mailer.Send(ctx, email)
	answered()
	renewing.Wait()

	if !errors.Is(refused, ErrMaybeSent) {
		tries--
	}
	// Without this record the mail would be sent again, so it is worth waiting for the database.
	recording, cancel := context.WithTimeout(ctx, lease)
	defer cancel()
	return errors.Join(refused, reconnect.Until(recording, "record an e-mail's sending", func() error {
		return update(
			`sending_until = NULL, unconfirmed = $3, sent_at = coalesce(sent_at, CASE WHEN $4 THEN now() END)`, tries,
			refused == nil)
	}))
}

// takeLease counts the sending as unconfirmed before it begins, so that a crash counts too.
func takeLease(ctx context.Context, db service.Querier, event events.Event) (email Email, tries int, _ error) {
	email.Key = keyOf(event)
	err := db.QueryRowContext(ctx, `
		UPDATE emails SET to_send = true, unconfirmed = unconfirmed + (sent_at IS NULL)::int,
			sending_until = CASE WHEN sent_at IS NULL THEN now() + make_interval(secs => $3) END
		WHERE order_id = $1 AND kind = $2 AND (sending_until IS NULL OR sending_until < now())
		RETURNING recipient, subject, body, created_at, sent_at, unconfirmed`,
		email.OrderID, email.Kind, lease.Seconds()).
		Scan(&email.To, &email.Subject, &email.Body, &email.CreatedAt, &email.SentAt, &tries)
	if errors.Is(err, sql.ErrNoRows) {
		err = failure.AsOutage(errors.New("this e-mail is being sent already"))
	}
	return email, tries, err
}
