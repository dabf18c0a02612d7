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
	// sendTimeout bounds each stage: connecting, the greeting, the handshake, the mail and the goodbye.
	sendTimeout = 10 * time.Second
	longestSend = 5 * sendTimeout
	// Mail servers limit the connections from one client.
	maxConnections = 16
)

// aboutTheServer lists the replies that no e-mail is to blame for: none at all, "service not
// available" and "authentication required".
var aboutTheServer = []int{0, 421, 530}

// Mailer delivers e-mail.
type Mailer interface {
	Send(context.Context, Email) error
}

type smtpMailer struct {
	client *gomail.Client
	from   string
	slots  chan struct{}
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
		gomail.WithPort(port), gomail.WithTimeout(sendTimeout), gomail.WithTLSPolicy(gomail.TLSOpportunistic),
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
	return smtpMailer{client, from, make(chan struct{}, maxConnections)}, err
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

	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	select {
	case m.slots <- struct{}{}:
		defer func() { <-m.slots }()
	case <-ctx.Done():
		return failure.AsOutage(errors.New("the mail server is too slow"))
	}
	err := m.client.DialAndSendWithContext(ctx, msg)
	if err == nil || msg.IsDelivered() {
		return nil
	}
	if refusal, ok := errors.AsType[*gomail.SendError](err); ok {
		code := refusal.ErrorCode()
		err = fmt.Errorf("reply %d while %s", code, refusal.Reason) // its own text names the customer
		if !slices.Contains(aboutTheServer, code) {
			return fmt.Errorf("the mail server refused the e-mail: %w", err)
		}
	}
	return failure.AsOutage(fmt.Errorf("the mail server: %w", err))
}
