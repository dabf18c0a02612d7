package payer

import (
	"orderflow/shared/events"
	"orderflow/shared/service"

	"transfer/contract"
)

// Books is the tables that the rules work on.
type Books struct {
	Debits   service.Rows[string, Debit]   `table:"debits" subject:"transfer_id"`
	Accounts service.Rows[string, Balance] `table:"accounts" key:"name" column:"cents"`
}

// Debit is what the bank has decided about one transfer.
type Debit struct {
	Status string `db:"status"`
	// Cents is what the transfer has taken from the account, and has not paid back.
	Cents int64 `db:"cents"`
}

// Balance is in cents.
type Balance int64

func (b *Books) debit(e contract.Requested) service.Outcome {
	if earlier, decided := b.Debits.Get(e.ID); decided {
		return service.Ignored("the transfer is already %s", earlier.Status)
	}
	balance, _ := b.Accounts.Get(e.From)
	if balance < Balance(e.Cents) {
		b.Debits.Put(e.ID, Debit{Status: "declined"})
		return service.Did("declined: %s has too little", e.From).Emit(contract.Declined{About: e.About})
	}
	b.Accounts.Put(e.From, balance-Balance(e.Cents))
	b.Debits.Put(e.ID, Debit{Status: "debited", Cents: e.Cents})
	return service.Did("debited %s from %s", events.Money(e.Cents), e.From).Emit(contract.Debited(e))
}

func (b *Books) cancel(e contract.CancelRequested) service.Outcome {
	if earlier, decided := b.Debits.Get(e.ID); decided {
		return service.Ignored("the cancel came too late: the transfer is already %s", earlier.Status)
	}
	b.Debits.Put(e.ID, Debit{Status: "cancelled"}) // the tombstone
	return service.Undid("cancelled it, so no debit can follow").Emit(contract.Cancelled(e))
}

// repay adds to a balance, and relies on the inbox to run once for each event.
func (b *Books) repay(e contract.Bounced) service.Outcome {
	balance, _ := b.Accounts.Get(e.From)
	b.Accounts.Put(e.From, balance+Balance(e.Cents))
	b.Debits.Put(e.ID, Debit{Status: "repaid"})
	return service.Undid("paid %s back to %s", events.Money(e.Cents), e.From).Emit(contract.Repaid{About: e.About})
}
