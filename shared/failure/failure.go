// Package failure says whose fault an error is, and so what it costs the message that met it.
//
// Only the adapter that talks to a server can tell, so each marks its own errors. An error with no
// mark, such as a handler's bug, is Retryable.
package failure

import (
	"errors"
	"runtime/debug"
	"time"

	"github.com/ThreeDotsLabs/watermill/message/router/middleware"
)

// Kind is the class of a failure.
type Kind int

const (
	// Retryable is an error that this message caused. It counts toward the limit of 8 attempts.
	Retryable Kind = iota
	// Outage means that something could not be reached. It spends no attempt, and is tried again soon.
	Outage
	// Later means that a server asked us to come back. It spends no attempt, and the delays grow.
	Later
	// Permanent means that no retry can help. The message becomes a dead letter at once.
	Permanent
)

type marked struct {
	error
	kind Kind
	wait time.Duration
}

func (m marked) Unwrap() error { return m.error }

// AsOutage marks err as an Outage.
func AsOutage(err error) error { return marked{err, Outage, 0} }

// AsLater marks err as Later. wait is the least delay that the server asked for, if it named one.
func AsLater(err error, wait time.Duration) error { return marked{err, Later, wait} }

// AsPermanent marks err as Permanent.
func AsPermanent(err error) error { return marked{err, Permanent, 0} }

// KindOf returns the error's outermost mark.
func KindOf(err error) Kind {
	m, _ := errors.AsType[marked](err)
	return m.kind
}

// Wait returns the delay that was given to AsLater.
func Wait(err error) time.Duration {
	m, _ := errors.AsType[marked](err)
	return m.wait
}

// Recover turns a panic into an error. Defer it where a service's code runs outside the router's Recoverer.
func Recover(err *error) {
	if v := recover(); v != nil {
		*err = middleware.RecoveredPanicError{V: v, Stacktrace: string(debug.Stack())}
	}
}
