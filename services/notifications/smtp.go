package notifications

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/mail"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	gomail "github.com/wneessen/go-mail"

	"orderflow/shared/failure"
)

const (
	connectTimeout = 10 * time.Second
	// greetingTimeout bounds all that comes before the mail: the greeting, EHLO, STARTTLS and the login.
	greetingTimeout = time.Minute
	// replyTimeout is what RFC 5321 allows a server for its answer to the end of a mail.
	replyTimeout = 10 * time.Minute
)

type smtpMailer struct {
	server          *url.URL
	options         []gomail.Option
	from            string
	greetingTimeout time.Duration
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
	options := []gomail.Option{gomail.WithPort(port), gomail.WithTLSPolicy(gomail.TLSOpportunistic)}
	if password, ok := server.User.Password(); ok {
		options = append(options,
			gomail.WithTLSPolicy(gomail.TLSMandatory), gomail.WithSMTPAuth(gomail.SMTPAuthAutoDiscover),
			gomail.WithUsername(server.User.Username()), gomail.WithPassword(password))
	}
	if server.Scheme == "smtps" {
		options = append(options, gomail.WithSSL())
	}
	m := smtpMailer{server, options, from, greetingTimeout}
	_, err = m.client()
	return m, err
}

func (m smtpMailer) client(options ...gomail.Option) (*gomail.Client, error) {
	return gomail.NewClient(m.server.Hostname(), slices.Concat(m.options, options)...)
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

	err := m.deliver(ctx, msg)
	if err == nil || msg.IsDelivered() {
		return nil
	}
	if refusal, ok := errors.AsType[*gomail.SendError](err); ok {
		return blame(refusal)
	}
	return failure.AsOutage(fmt.Errorf("the mail server: %w", err))
}

// deliver uses two clients on one connection, because a client has only one timeout.
func (m smtpMailer) deliver(ctx context.Context, msg *gomail.Msg) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout) // it bounds only the dial
	defer cancel()
	name, err := m.ownName(ctx)
	if err != nil {
		return err
	}
	greeting, badGreeting := m.client(gomail.WithTimeout(m.greetingTimeout), gomail.WithHELO(name))
	sending, badSending := m.client(gomail.WithTimeout(replyTimeout))
	if err := errors.Join(badGreeting, badSending); err != nil {
		return err
	}
	connection, err := greeting.DialToSMTPClientWithContext(ctx)
	if err != nil {
		return err
	}
	defer connection.Close()
	err = sending.SendWithSMTPClient(connection, msg)
	if connection.UpdateDeadline(connectTimeout) == nil {
		_ = connection.Quit() // the mail's fate is settled
	}
	return err
}

// ownName is what EHLO calls us. Strict servers refuse a bare host name, such as a container has, but must take an
// address in brackets.
func (m smtpMailer) ownName(ctx context.Context) (string, error) {
	if host, _ := os.Hostname(); strings.Contains(host, ".") {
		return host, nil
	}
	route, err := new(net.Dialer).DialContext(ctx, "udp", m.server.Host) // it sends nothing, and only picks our address
	if err != nil {
		return "", err
	}
	defer route.Close()
	address := route.LocalAddr().(*net.UDPAddr).IP
	if address.To4() == nil {
		return "[IPv6:" + address.String() + "]", nil
	}
	return "[" + address.String() + "]", nil
}
