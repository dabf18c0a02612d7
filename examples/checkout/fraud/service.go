// Package fraud decides, before the card is used, whether an order is too large to trust.
package fraud

import (
	"context"
	"embed"

	"orderflow/examples/checkout/contract"
	"orderflow/shared/events"
	"orderflow/shared/postgres"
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

// Checks is the rows that the rule sees.
type Checks struct {
	Cleared service.Rows[events.OrderID, bool]
}

func (c *Checks) check(order contract.CheckFraud) service.Outcome {
	if _, checked := c.Cleared.Get(order.OrderID); checked {
		return service.Ignored("the order was already %s", c.Describe(order.Subject()))
	}
	c.Cleared.Put(order.OrderID, order.TotalCents <= LimitCents)
	if order.TotalCents > LimitCents {
		return service.Did("rejected the order: its total is too large to trust").
			Emit(contract.FraudRejected{Cancellation: events.Cancel(order.OrderID, events.ReasonFraudSuspected)})
	}
	return service.Did("cleared the order").Emit(contract.FraudCleared(order))
}

// Lock implements service.State.
func (c *Checks) Lock(ctx context.Context, tx service.Querier, inputs []service.Input) error {
	return c.Cleared.Lock(ctx, tx, service.Subjects[events.OrderID](inputs), postgres.Column[bool],
		`SELECT order_id, cleared FROM checks WHERE order_id = ANY ($1) ORDER BY order_id FOR UPDATE`)
}

// Save implements service.State.
func (c *Checks) Save(ctx context.Context, tx service.Querier) error {
	return c.Cleared.Insert(ctx, tx, postgres.Column[bool],
		`INSERT INTO checks SELECT * FROM unnest($1::uuid[], $2::boolean[])`)
}

// Describe implements service.Describer.
func (c *Checks) Describe(id string) string {
	switch cleared, checked := c.Cleared.Get(events.OrderID(id)); {
	case !checked:
		return ""
	case cleared:
		return "cleared"
	}
	return "rejected"
}
