package payee

import (
	"orderflow/shared/events"
	"orderflow/shared/service"

	"transfer/contract"
)

// Books is the tables that the rules work on.
type Books struct {
	Credits  service.Rows[string, int64]   `table:"credits" subject:"transfer_id" column:"cents"`
	Accounts service.Rows[string, Balance] `table:"accounts" key:"name" column:"cents"`
}

// Balance is in cents.
type Balance int64

func (b *Books) credit(e contract.Debited, verdict Verdict) service.Outcome {
	balance, exists := b.Accounts.Get(e.To)
	if !exists {
		return service.Ignored("%s has no account here", e.To).Emit(contract.Bounced(e))
	}
	if !verdict.Cleared {
		return service.Ignored("the agency did not clear %s", e.To).Emit(contract.Bounced(e))
	}
	b.Accounts.Put(e.To, balance+Balance(e.Cents))
	b.Credits.Put(e.ID, e.Cents)
	return service.Did("credited %s to %s", events.Money(e.Cents), e.To).Emit(contract.Credited(e))
}
