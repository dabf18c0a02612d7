// Package contract holds the events. It is all that the services know of each other.
package contract

import (
	"cmp"

	"orderflow/shared/events"
)

// About names a transfer. It gives every event its subject.
type About struct {
	ID string `json:"id"`
}

func (a About) Subject() string { return a.ID }
func (a About) Validate() error { return events.CheckLine("id", a.ID, 100) }

// Transfer moves money from an account at the payer's bank to one at the payee's.
type Transfer struct {
	About
	From  string `json:"from"`
	To    string `json:"to"`
	Cents int64  `json:"cents"`
}

func (t Transfer) Validate() error {
	return cmp.Or(t.About.Validate(), events.CheckLine("from", t.From, 100), events.CheckLine("to", t.To, 100),
		events.CheckRange("cents", t.Cents, 1, 1_000_000_000_000))
}

// The events, in the sequence in which they can happen.
type (
	Requested       struct{ Transfer }
	CancelRequested struct{ About }
	Debited         struct{ Transfer }
	Declined        struct{ About } // the payer has too little money
	Cancelled       struct{ About } // the payer's bank has not debited it, and never will
	Credited        struct{ Transfer }
	Bounced         struct{ Transfer } // the payee's bank will not take it
	Repaid          struct{ About }
)

func (Requested) Type() string       { return "transfer.requested" }
func (CancelRequested) Type() string { return "transfer.cancel_requested" }
func (Debited) Type() string         { return "payer.debited" }
func (Declined) Type() string        { return "payer.declined" }
func (Cancelled) Type() string       { return "payer.cancelled" }
func (Credited) Type() string        { return "payee.credited" }
func (Bounced) Type() string         { return "payee.bounced" }
func (Repaid) Type() string          { return "payer.repaid" }
