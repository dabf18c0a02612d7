// Package contract holds the one event that accounts and credits share.
package contract

import "orderflow/shared/events"

// guide: event

// SignedUp says that an account now exists.
type SignedUp struct {
	User string `json:"user"`
}

func (SignedUp) Type() string      { return "user.signed_up" }
func (e SignedUp) Subject() string { return e.User }
func (e SignedUp) Validate() error { return events.CheckLine("user", e.User, 100) }
