package credits

import (
	"orderflow/examples/signup/contract"
	"orderflow/shared/service"
)

// guide: rule

// WelcomeRule can take the place of the plain handler.
var WelcomeRule = service.Rule("welcome", (*Balances).welcome)

// Balances declares the table. Its key is the event's subject, so the rule gets that user's row.
type Balances struct {
	Cents service.Rows[string, int64] `table:"balances" subject:"name" column:"cents"`
}

func (b *Balances) welcome(e contract.SignedUp) service.Outcome {
	cents, _ := b.Cents.Get(e.User)
	b.Cents.Put(e.User, cents+500)
	return service.Did("credited $5.00")
}
