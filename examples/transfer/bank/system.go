// Package bank is the whole system as the tools take it: its services, its scenarios and its invariants.
package bank

import (
	"fmt"

	"orderflow/kit"
	"orderflow/shared/service"

	"transfer/contract"
	"transfer/notices"
	"transfer/payee"
	"transfer/payer"
	"transfer/screening"
	"transfer/transfers"
)

const opening = 100_000_000_000 // ada's cents

// System is a transfer between two banks.
var System = kit.System{
	Name: "bank", Noun: "transfer",
	Services: func(env kit.Env) []service.Service {
		return []service.Service{
			transfers.Service(), payer.Service(), payee.Service(env.Client("screening")), notices.Service(),
		}
	},
	Fakes: func(kit.Env) []service.Service { return []service.Service{screening.Fake()} },
	Given: func(w kit.World) {
		w.Tables[payer.Books]("payer").Accounts.Put("ada", opening)
		w.Tables[payee.Books]("payee").Accounts.Put("bob", 0)
		w.Tables[payee.Books]("payee").Accounts.Put("mallory", 0)
	},
	Scenarios: []kit.Scenario{
		{Name: "transfer", Title: "Ada pays Bob", Run: send("bob", 500), Ends: []string{"booked", "cancelled"}},
		{Name: "too-much", Title: "Ada has too little", Run: send("bob", opening+1), Ends: []string{"declined", "cancelled"}},
		{Name: "no-account", Title: "The payee is unknown", Run: send("eve", 500), Ends: []string{"returned", "cancelled"}},
		{Name: "blocked", Title: "Screening says no", Run: send("mallory", 500), Ends: []string{"returned", "cancelled"}},
	},
	Always: eachRecordAgrees, Overall: noMoneyIsMadeOrLost, Finished: finalStatus,
}

func send(to string, cents int64) func(*kit.Run, string) {
	return func(r *kit.Run, id string) {
		r.Do(transfers.Send, contract.Transfer{ID: id, From: "ada", To: to, Cents: cents})
		r.Maybe(transfers.Cancel, contract.About{ID: id}) // at any later moment, or never
	}
}

func finalStatus(w kit.World, id string) string {
	if record, _ := w.Tables[transfers.Book]("transfers").Transfers.Get(id); record.Status != transfers.Pending {
		return string(record.Status)
	}
	return ""
}

func eachRecordAgrees(w kit.World, id string) error {
	debit, _ := w.Tables[payer.Books]("payer").Debits.Get(id)
	credited, _ := w.Tables[payee.Books]("payee").Credits.Get(id)
	var fees int64
	if w.Has("screening") { // in production the agency's ledger is not ours to read
		fees, _ = w.Tables[screening.Ledger]("screening").Fees.Get(id)
	}
	switch status := finalStatus(w, id); {
	case fees > 1:
		return fmt.Errorf("the agency has charged %d fees for one transfer", fees)
	case credited > debit.Cents, status != "" && (debit.Cents != credited || (credited > 0) != (status == "booked")):
		return fmt.Errorf("its status is %q, but %d cents are debited and %d credited", status, debit.Cents, credited)
	}
	return nil
}

func noMoneyIsMadeOrLost(w kit.World) error {
	left, _ := w.Tables[payer.Books]("payer").Accounts.Get("ada")
	var debited int64
	for id, books := range w.Each[payer.Books]("payer") {
		debit, _ := books.Debits.Get(id)
		debited += debit.Cents
	}
	if left < 0 || int64(left)+debited != opening {
		return fmt.Errorf("ada had %d cents and was debited %d, but has %d", opening, debited, left)
	}
	return nil
}
