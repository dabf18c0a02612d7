package test

import (
	"net"
	"net/textproto"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"orderflow/internal/inspect/audit"
	"orderflow/internal/inspect/deadletters"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/testbed"
	"orderflow/services/orders"
)

// mailServer speaks enough SMTP to take a mail, or to give the reply that it is set to.
type mailServer struct {
	toRecipient atomic.Value
	// afterData, if set, runs once a mail is stored, and says whether to answer it.
	afterData  func() bool
	messageIDs sync.Map
	received   atomic.Int64
}

func (m *mailServer) listen(t *testing.T, address string) {
	m.toRecipient.Store("250 ok")
	listener, err := net.Listen("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go m.converse(textproto.NewConn(conn))
		}
	}()
}

func (m *mailServer) converse(conn *textproto.Conn) {
	defer conn.Close()
	for reply := "220 ready"; conn.PrintfLine("%s", reply) == nil; {
		line, err := conn.ReadLine()
		reply = "250 ok"
		switch {
		case err != nil:
			return
		case strings.HasPrefix(line, "RCPT"):
			reply = m.toRecipient.Load().(string)
		case line == "QUIT":
			reply = "221 bye"
		case line == "DATA":
			_ = conn.PrintfLine("354 go on")
			header, _ := conn.ReadMIMEHeader()
			_, _ = conn.ReadDotBytes()
			m.messageIDs.Store(header.Get("Message-Id"), true)
			m.received.Add(1)
			if m.afterData != nil && !m.afterData() {
				return
			}
		}
	}
}

func TestFailingMailServerNeverHoldsUpAnOrder(t *testing.T) {
	address := testbed.Address(t)
	s := open(t, testbed.Options{Settings: quickRetries, SMTPURL: "smtp://" + address})
	db := s.DB("notifications")

	id := s.place("tok_ok", "book")
	s.ends(id, orders.Shipped, "")
	testbed.Until(t, db, `SELECT count(*) = 2 FROM emails WHERE sent_at IS NULL`)
	_, err := s.Redeliver(t.Context(), string(id), "")
	require.NoError(t, err)
	testbed.Until(t, db, `SELECT count(*) = 2 FROM outbox WHERE failures > 8 AND attempts = 0`)

	require.Equal(t, 1, reported[audit.Report](t, s.on("audit")...).Unfinished, "stored is not sent")

	var mail mailServer
	mail.listen(t, address)
	s.traceWhen(id, (*trace.Trace).Settled)
	require.EqualValues(t, 2, mail.received.Load())
	_, stable := mail.messageIDs.Load("<" + string(id) + ".order.shipped@orderflow>")
	require.True(t, stable)

	// Stored while no mail server was configured, and then delivered twice more.
	testbed.Exec(t, db, `UPDATE emails SET sent_at = NULL`)
	for range 2 {
		_, err = s.Redeliver(t.Context(), string(id), "")
		require.NoError(t, err)
		testbed.Until(t, db, `SELECT count(sent_at) = 2 FROM emails`)
		s.traceWhen(id, (*trace.Trace).Settled)
	}
	require.EqualValues(t, 4, mail.received.Load())

	mail.toRecipient.Store("421 not now")
	s.ships()
	for _, code := range []string{"421", "530", "450", "454"} {
		mail.toRecipient.Store(code + " not now, customer@example.com")
		testbed.Until(t, db, `
			SELECT count(*) = 2 FROM outbox
			WHERE attempts = 0 AND last_error ~ $1 AND last_error !~ 'customer@'`, "reply "+code)
	}
	mail.toRecipient.Store("550 customer@example.com is unknown")
	testbed.Until(t, db, `
		SELECT count(*) = 2 FROM outbox
		WHERE dead_at IS NOT NULL AND attempts = 1 AND last_error LIKE '%550%' AND last_error NOT LIKE '%customer@%'`)
	fails(t, 1, "--force", s.on("dlq", "discard", reported[[]deadletters.Letter](t, s.on("dlq", "list")...)[0].ID)...)
	mail.toRecipient.Store("250 ok")
	succeeds(t, s.on("dlq", "replay", "--all")...)
	testbed.Until(t, db, `SELECT count(sent_at) = 4 FROM emails`)
	require.EqualValues(t, 6, mail.received.Load())
	s.passesAudit()

	// An e-mail whose dead letter is discarded has still not been sent.
	mail.toRecipient.Store("550 no such user")
	unsent := s.place("tok_declined", "book")
	testbed.Until(t, db, `SELECT count(dead_at) = 1 FROM outbox`)
	succeeds(t, s.on("dlq", "discard", "--force", reported[[]deadletters.Letter](t, s.on("dlq", "list")...)[0].ID)...)
	fails(t, 1, "stuck: "+string(unsent), s.on("audit")...)
	require.Contains(t, succeeds(t, s.on("trace", string(unsent))...), "an operator discarded it")
}

func TestMailThatMayHaveArrivedIsRepeatedOnlyAFewTimes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		afterData func() bool
		ends      string
		copies    int64
	}{
		"answered late":  {func() bool { time.Sleep(11 * time.Second); return true }, `count(sent_at) FROM emails`, 1},
		"never answered": {func() bool { return false }, `count(dead_at) FROM outbox`, 3},
	} {
		t.Run(name, func(t *testing.T) {
			address, mail := testbed.Address(t), mailServer{afterData: c.afterData}
			mail.listen(t, address)
			s := open(t, testbed.Options{Settings: quickRetries, SMTPURL: "smtp://" + address})
			s.place("tok_declined", "book")
			testbed.Until(t, s.DB("notifications"), `SELECT 1 = `+c.ends)
			require.Equal(t, c.copies, mail.received.Load())
		})
	}
}
