// Package servers runs private PostgreSQL, RabbitMQ and Temporal servers: each in its own folder,
// on loopback only, and with no contact with a system-wide one.
package servers

import (
	"context"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Loopback returns the address of a local port.
func Loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

// Environment is ours without the variables that begin with one of the prefixes, plus settings.
func Environment(prefixes []string, settings ...string) []string {
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
	return append(inherited, settings...)
}

func listening(port int) func(context.Context, int) error {
	return func(ctx context.Context, _ int) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", Loopback(port))
		if err != nil {
			return err
		}
		return conn.Close()
	}
}
