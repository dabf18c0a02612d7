package postgres

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"
)

// deadlineDialer bounds every read and write: lib/pq does not interrupt a blocked socket on cancel.
type deadlineDialer struct {
	limit    time.Duration
	timeouts atomic.Int64
}

func (d *deadlineDialer) Dial(network, address string) (net.Conn, error) {
	return d.DialTimeout(network, address, d.limit)
}

func (d *deadlineDialer) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	conn, err := net.DialTimeout(network, address, timeout)
	if err != nil {
		return nil, err
	}
	return deadlineConn{conn, d}, nil
}

type deadlineConn struct {
	net.Conn
	dialer *deadlineDialer
}

func (c deadlineConn) Read(p []byte) (int, error)  { return c.bounded(c.Conn.Read, p) }
func (c deadlineConn) Write(p []byte) (int, error) { return c.bounded(c.Conn.Write, p) }

func (c deadlineConn) bounded(transfer func([]byte) (int, error), p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(c.dialer.limit)); err != nil {
		return 0, err
	}
	n, err := transfer(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.dialer.timeouts.Add(1)
	}
	return n, err
}
