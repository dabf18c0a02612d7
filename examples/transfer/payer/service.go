// Package payer is the payer's bank. It debits a transfer or declines it, and pays it back if it bounces.
package payer

import (
	"embed"

	"orderflow/shared/service"

	"transfer/contract"
)

//go:embed migrations
var migrations embed.FS

// Service declares payer.
func Service() service.Service {
	return service.Service{
		Name: "payer", Purpose: "debits, declines, pays back", Migrations: migrations,
		Handlers: []service.Handler{
			service.Rule("debit", (*Books).debit, contract.Debited{}, contract.Declined{}).
				Locks[Balance](func(_ *Books, e contract.Requested) []string { return []string{e.From} }),
			service.Rule("cancel", (*Books).cancel, contract.Cancelled{}),
			service.Rule("repay", (*Books).repay, contract.Repaid{}).
				Locks[Balance](func(_ *Books, e contract.Bounced) []string { return []string{e.From} }),
		},
	}
}
