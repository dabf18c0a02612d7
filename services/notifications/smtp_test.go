package notifications

import (
	"net"
	"net/textproto"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"orderflow/shared/failure"
)

// serveSMTP answers the command that begins with refuse, or the end of a mail if that is ".", with reply.
func serveSMTP(t *testing.T, refuse, reply string) (mailer Mailer, greetings <-chan string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	heard := make(chan string, 1)
	go func() {
		socket, err := listener.Accept()
		if err != nil {
			return
		}
		conn := textproto.NewConn(socket)
		defer conn.Close()
		for answer := "220 ready"; conn.PrintfLine("%s", answer) == nil; {
			line, err := conn.ReadLine()
			if line == "DATA" {
				_ = conn.PrintfLine("354 go on")
				_, err = conn.ReadDotBytes()
				line = "."
			}
			if name, greets := strings.CutPrefix(line, "EHLO "); greets {
				heard <- name
			}
			if answer = "250 ok"; err != nil {
				return
			} else if strings.HasPrefix(line, refuse) {
				answer = reply
			}
		}
	}()
	mailer, err = NewSMTP("smtp://"+listener.Addr().String(), "shop@example.com")
	require.NoError(t, err)
	return mailer, heard
}

var letter = Email{To: "ada@example.com", Subject: "Hello", Body: "Hello"}

func TestOnlyABadRecipientIsPermanent(t *testing.T) {
	for _, c := range []struct {
		command, reply string
		want           failure.Kind
	}{
		{"RCPT", "550 5.1.1 ada@example.com is unknown", failure.Permanent},
		{"RCPT", "550 5.2.1 the mailbox is disabled", failure.Permanent},
		{"RCPT", "550 no such user at 5.7.1.9", failure.Permanent},
		{"RCPT", "554 5.7.1 refused", failure.Later},
		{"RCPT", "553 5.7.1 not owned by this user", failure.Later},
		{"RCPT", "504 5.5.2 need a full host name", failure.Later},
		{"RCPT", "550 5.4.5 over the daily quota", failure.Later},
		{"RCPT", "550-5.4.5 over the daily quota\r\n550 5.4.5 come back tomorrow", failure.Later},
		{"RCPT", "553 5.1.8 unknown domain", failure.Later},
		{"RCPT", "550 5.1.0 Sender address rejected", failure.Later},
		{"RCPT", "553 not in my list of hosts (#5.7.1)", failure.Later},
		{"RCPT", "550 relay not permitted", failure.Later},
		{"RCPT", "550 Requested action not taken: mailbox unavailable", failure.Permanent},
		{"RCPT", "550 Daily sending quota exceeded", failure.Later},
		{"RCPT", "550 Administrative prohibition", failure.Later},
		{"RCPT", "553 Sender unknown", failure.Later},
		{"RCPT", "530 5.7.0 log in first", failure.Outage},
		{"MAIL", "550 5.1.1 unknown", failure.Later},
		{".", "550 5.4.5 over the daily quota", failure.Later},
		{".", "552 5.3.4 too large", failure.Retryable},
	} {
		mailer, _ := serveSMTP(t, c.command, c.reply)
		err := mailer.Send(t.Context(), letter)
		require.ErrorContains(t, err, c.reply[:3])
		require.NotContains(t, err.Error(), "ada@")
		require.Equal(t, c.want, failure.KindOf(err), c.reply)
	}
}

func TestGreetingGivesAFullNameOrAnAddress(t *testing.T) {
	mailer, greetings := serveSMTP(t, "nothing", "")
	require.NoError(t, mailer.Send(t.Context(), letter))
	require.Regexp(t, `^(\[127\.0\.0\.1\]|[\w-]+\.[\w.-]+)$`, <-greetings)
}

func TestSilentServerTimesOutBeforeTheWaitForAMailsEnd(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0") // the kernel accepts, and nobody speaks
	require.NoError(t, err)
	defer silent.Close()
	mailer, err := NewSMTP("smtp://"+silent.Addr().String(), "shop@example.com")
	require.NoError(t, err)
	impatient := mailer.(smtpMailer)
	require.Equal(t, time.Minute, impatient.greetingTimeout)
	impatient.greetingTimeout = 100 * time.Millisecond
	err = impatient.Send(t.Context(), letter)
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	require.Equal(t, failure.Outage, failure.KindOf(err))
}
