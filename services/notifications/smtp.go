package notifications

import (
	"context"
	"errors"
	"fmt"
	"net/mail"
	"net/url"
	"slices"
	"strconv"
	"time"

	gomail "github.com/wneessen/go-mail"

	"orderflow/shared/failure"
)

const (
	connectTimeout = 10 * time.Second
	// replyTimeout is what RFC 5321 allows a server for its answer to the end of a mail.
	replyTimeout = 10 * time.Minute
)

// aboutTheServer lists the replies that no e-mail is to blame for: none at all, "service not
// available", and those about our login.
var aboutTheServer = []int{0, 421, 530, 534, 535, 538}

type smtpMailer struct {
	client *gomail.Client
	from   string
}

// NewSMTP returns a Mailer for smtp://[user:password@]host:port, which uses STARTTLS when it is
// offered and demands it before sending a password, or for smtps://, which uses TLS throughout.
func NewSMTP(serverURL, from string) (Mailer, error) {
	server, err := url.Parse(serverURL)
	if err != nil || (server.Scheme != "smtp" && server.Scheme != "smtps") || server.Port() == "" {
		return nil, errors.New("the SMTP URL must look like smtp://host:587 or smtps://user:password@host:465")
	}
	if _, err := mail.ParseAddress(from); err != nil {
		return nil, fmt.Errorf("the sender %q: %w", from, err)
	}
	port, _ := strconv.Atoi(server.Port()) // url.Parse checked it
	options := []gomail.Option{
		gomail.WithPort(port), gomail.WithTimeout(replyTimeout), gomail.WithTLSPolicy(gomail.TLSOpportunistic),
	}
	if password, ok := server.User.Password(); ok {
		options = append(options,
			gomail.WithTLSPolicy(gomail.TLSMandatory), gomail.WithSMTPAuth(gomail.SMTPAuthAutoDiscover),
			gomail.WithUsername(server.User.Username()), gomail.WithPassword(password))
	}
	if server.Scheme == "smtps" {
		options = append(options, gomail.WithSSL())
	}
	client, err := gomail.NewClient(server.Hostname(), options...)
	return smtpMailer{client, from}, err
}

func (m smtpMailer) Send(ctx context.Context, email Email) error {
	msg := gomail.NewMsg()
	if err := errors.Join(msg.From(m.from), msg.To(email.To)); err != nil {
		return failure.AsPermanent(err)
	}
	// Stable, so that a mail repeated after a crash is recognised as the same one.
	msg.SetMessageIDWithValue(fmt.Sprintf("%s.%s@orderflow", email.OrderID, email.Kind))
	msg.Subject(email.Subject)
	msg.SetBodyString(gomail.TypeTextPlain, email.Body)

	ctx, cancel := context.WithTimeout(ctx, connectTimeout) // it bounds only the dial
	defer cancel()
	err := m.client.DialAndSendWithContext(ctx, msg)
	if err == nil || msg.IsDelivered() {
		return nil
	}
	if refusal, ok := errors.AsType[*gomail.SendError](err); ok {
		return blame(refusal)
	}
	return failure.AsOutage(fmt.Errorf("the mail server: %w", err))
}

func blame(refusal *gomail.SendError) error {
	code := refusal.ErrorCode()
	// The library's own text names the customer.
	err := fmt.Errorf("the mail server gave reply %d while %s", code, refusal.Reason)
	switch {
	case code == 0 && refusal.Reason == gomail.ErrSMTPDataClose:
		return failure.AsLater(fmt.Errorf("%w: the mail server did not answer its end", ErrMaybeSent), 0)
	case slices.Contains(aboutTheServer, code):
		return failure.AsOutage(err)
	case code < 500 || refusal.Reason == gomail.ErrSMTPMailFrom: // our sender's address is no e-mail's fault
		return failure.AsLater(err, 0)
	}
	return failure.AsPermanent(err)
}
