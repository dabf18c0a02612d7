package events

import (
	"time"

	"github.com/google/uuid" // the standard library has no version 5, and cannot read a version 7's time
)

// DerivedID returns the same UUID for the same name, so that a repeated step makes no new id.
func DerivedID(name string) string { return uuid.NewSHA1(uuid.Nil, []byte(name)).String() }

// PlacedAt returns the time in an order's id, by the clock of the process that took the order.
func (id OrderID) PlacedAt() time.Time {
	return time.Unix(uuid.MustParse(string(id)).Time().UnixTime())
}
