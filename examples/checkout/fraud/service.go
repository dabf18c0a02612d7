// Package fraud decides, before the card is used, whether an order is too large to trust.
package fraud

import (
	"embed"

	"orderflow/examples/checkout/contract"
	"orderflow/shared/events"
	"orderflow/shared/service"
)

// LimitCents is the largest total that is trusted.
const LimitCents = 100_000

//go:embed migrations
var migrations embed.FS

// Check is the one step. It has nothing to undo.
var Check = service.Rule("check", (*Checks).check, contract.FraudCleared{}, contract.FraudRejected{})

// Service declares fraud, with its step as a style begins it.
func Service(handler service.Handler) service.Service {
	return service.Service{
		Name:       "fraud",
		Purpose:    "rejects suspicious orders",
		Migrations: migrations,
		Handlers:   []service.Handler{handler},
	}
}

// Checks is the table that the rule works on.
type Checks struct {
	Verdicts service.Rows[events.OrderID, Verdict] `table:"checks" subject:"order_id"`
}

// Verdict is given once for an order.
type Verdict struct {
	Cleared bool `db:"cleared"`
}

func (v Verdict) String() string {
	if v.Cleared {
		return "cleared"
	}
	return "rejected"
}

func (c *Checks) check(order contract.CheckFraud) service.Outcome {
	if earlier, checked := c.Verdicts.Get(order.OrderID); checked {
		return service.Ignored("the order was already %s", earlier)
	}
	verdict := Verdict{Cleared: order.TotalCents <= LimitCents}
	c.Verdicts.Put(order.OrderID, verdict)
	if !verdict.Cleared {
		return service.Did("rejected the order: its total is too large to trust").
			Emit(contract.FraudRejected{Cancellation: events.Cancel(order.OrderID, events.ReasonFraudSuspected)})
	}
	return service.Did("cleared the order").Emit(contract.FraudCleared(order))
}
