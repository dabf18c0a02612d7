package testbed

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Proxy stands between a client and a server, as a network that can fail.
type Proxy struct {
	// URL is the server's, through the proxy.
	URL string

	mu      sync.Mutex
	target  string
	refused bool
	links   []*link
	// cutAfter, if set, is the request whose answer is lost.
	cutAfter atomic.Pointer[string]
}

type link struct {
	client, server net.Conn
	silent, doomed atomic.Bool
}

// NewProxy starts a proxy for the server at a URL.
func NewProxy(t testing.TB, serverURL string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	through, err := url.Parse(serverURL)
	require.NoError(t, err)
	p := &Proxy{target: through.Host}
	through.Host = listener.Addr().String()
	p.URL = through.String()
	t.Cleanup(func() { _ = listener.Close(); p.Cut() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.connect(client)
		}
	}()
	return p
}

func (p *Proxy) connect(client net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &link{client: client, server: server}
	p.links = append(p.links, l)
	if p.refused {
		l.close()
	}
	go l.carry(server, client, func(sent []byte) {
		if text := p.cutAfter.Load(); text != nil && bytes.Contains(sent, []byte(*text)) {
			l.doomed.Store(true)
		}
	})
	go l.carry(client, server, func(answer []byte) {
		if text := p.cutAfter.Load(); l.doomed.Load() && bytes.Contains(answer, []byte("COMMIT")) &&
			p.cutAfter.CompareAndSwap(text, nil) && text != nil {
			l.close()
		}
	})
}

// LoseCommitAnswer cuts one connection to PostgreSQL: the next that sends text, when the server has committed.
func (p *Proxy) LoseCommitAnswer(text string) { p.cutAfter.Store(&text) }

func (l *link) carry(to io.Writer, from io.Reader, see func([]byte)) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		see(buffer[:n])
		if !l.silent.Load() {
			_, writeErr := to.Write(buffer[:n])
			if err != nil || writeErr != nil {
				l.close()
			}
		}
		if err != nil {
			return
		}
	}
}

func (l *link) close() { _, _ = l.client.Close(), l.server.Close() }

func (p *Proxy) change(do func(), each func(*link)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
	for _, l := range p.links {
		each(l)
	}
}

// Cut closes every connection.
func (p *Proxy) Cut() { p.change(func() {}, (*link).close) }

// Silence makes the present connections swallow everything, and tells neither end. New ones work.
func (p *Proxy) Silence() { p.change(func() {}, func(l *link) { l.silent.Store(true) }) }

// Refuse cuts every connection, and while refused is true, every new one.
func (p *Proxy) Refuse(refused bool) { p.change(func() { p.refused = refused }, (*link).close) }

// Redirect cuts every connection, and sends new ones to another address.
func (p *Proxy) Redirect(address string) { p.change(func() { p.target = address }, (*link).close) }
