// Package failure decides whose fault an error is, and so what it costs the message that met it.
package failure

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"

	"github.com/lib/pq"
)

// Kind is the class of a failure.
type Kind int

const (
	// Answered is an error given for this message. It spends one attempt.
	Answered Kind = iota
	// Outage means that something could not be reached, or that we are stopping. It spends none.
	Outage
	// Permanent means that no retry can help. The message becomes a dead letter at once.
	Permanent
)

type marked struct {
	error
	kind Kind
}

func (m marked) Unwrap() error { return m.error }

// AsOutage marks err as an Outage.
func AsOutage(err error) error { return marked{err, Outage} }

// AsPermanent marks err as Permanent.
func AsPermanent(err error) error { return marked{err, Permanent} }

// SQLSTATE classes that describe the server, not the statement: connection, read-only standby,
// login, missing database, deadlock, resources, lock timeout, shutdown, I/O.
var serverStates = []string{"08", "25", "28", "3D", "40", "53", "55", "57", "58"}

// KindOf classifies an error.
func KindOf(err error) Kind {
	if m, ok := errors.AsType[marked](err); ok {
		return m.kind
	}
	if refusal, ok := errors.AsType[*pq.Error](err); ok && slices.Contains(serverStates, string(refusal.Code.Class())) {
		return Outage
	}
	if _, ok := errors.AsType[net.Error](err); ok {
		return Outage
	}
	for _, broken := range []error{driver.ErrBadConn, io.EOF, io.ErrUnexpectedEOF, context.Canceled} {
		if errors.Is(err, broken) {
			return Outage
		}
	}
	return Answered
}
