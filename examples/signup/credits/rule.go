package credits

import (
	"context"

	"orderflow/examples/signup/contract"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

// guide: rule

// WelcomeRule can take the place of the plain handler.
var WelcomeRule = service.Rule("welcome", (*Balances).welcome)

// Balances is the rows that the rule sees.
type Balances struct{ Cents service.Rows[string, int64] }

func (b *Balances) welcome(e contract.SignedUp) service.Outcome {
	cents, _ := b.Cents.Get(e.User)
	b.Cents.Put(e.User, cents+500)
	return service.Did("credited $5.00")
}

// Lock reads the rows that a group of events touches, in key order.
func (b *Balances) Lock(ctx context.Context, tx service.Querier, inputs []service.Input) error {
	return b.Cents.Lock(ctx, tx, service.Subjects[string](inputs), postgres.Column[int64],
		`SELECT name, cents FROM balances WHERE name = ANY ($1) ORDER BY name FOR UPDATE`)
}

// Save writes those that changed. If two replicas insert the same row, one fails and runs again.
func (b *Balances) Save(ctx context.Context, tx service.Querier) error {
	const changed = `unnest($1::text[], $2::bigint[]) AS changed (name, cents)`
	err := b.Cents.Insert(ctx, tx, postgres.Column[int64], `INSERT INTO balances SELECT * FROM `+changed)
	if err != nil {
		return err
	}
	return b.Cents.Update(ctx, tx, postgres.Column[int64],
		`UPDATE balances SET cents = changed.cents FROM `+changed+` WHERE balances.name = changed.name`)
}
