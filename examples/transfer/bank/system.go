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
		payment("transfer", "Ada pays Bob", "bob", 500, "booked"),
		payment("too-much", "Ada has too little", "bob", opening+1, "declined"),
		payment("no-account", "The payee is unknown", "eve", 500, "returned"),
		payment("blocked", "Screening says no", "mallory", 500, "returned"),
	},
	Always: eachRecordAgrees, Overall: noMoneyIsMadeOrLost, Finished: finalStatus,
}

func payment(name, title, to string, cents int64, ends string) kit.Scenario {
	return kit.Scenario{Name: name, Title: title, Ends: []string{ends, "cancelled"}, Run: func(r *kit.Run, id string) {
		r.Do(transfers.Send, contract.Transfer{ID: id, From: "ada", To: to, Cents: cents})
		r.Maybe(transfers.Cancel, contract.About{ID: id}) // at any later moment, or never
	}}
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
	ada, _ := w.Tables[payer.Books]("payer").Accounts.Get("ada")
	bob, _ := w.Tables[payee.Books]("payee").Accounts.Get("bob")
	var debited, credited int64
	for id, books := range w.Each[payer.Books]("payer") {
		debit, _ := books.Debits.Get(id)
		debited += debit.Cents
	}
	for id, books := range w.Each[payee.Books]("payee") {
		cents, _ := books.Credits.Get(id)
		credited += cents
	}
	if ada < 0 || int64(ada) != opening-debited || int64(bob) != credited {
		return fmt.Errorf("ada has %d after debits of %d, and bob %d after credits of %d", ada, debited, bob, credited)
	}
	return nil
}
