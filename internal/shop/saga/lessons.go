package saga

import (
	"orderflow/internal/shop/gateway"
	"orderflow/kit"
	"orderflow/services/billing"
	"orderflow/shared/events"
	"orderflow/shared/service"
)

// idempotencyKey has the gateway forget each key, as if every call came with a new one.
var idempotencyKey = kit.Safeguard{Name: "idempotency-key", Title: "the gateway's idempotency key",
	Around: func(tables any, input service.Input, apply func()) {
		apply()
		ledger, isGateway := tables.(*gateway.Ledger)
		if !isGateway {
			return
		}
		for id, account := range ledger.Accounts.All() {
			for i := range account.ChargeKeys {
				account.ChargeKeys[i] = "forgotten"
			}
			ledger.Accounts.Put(id, account)
		}
	}}

// markers erases, after each rule, what a compensation leaves for an action that is still to come: the
// gateway's bar, a voided payment, and whatever erase knows of.
func markers(erase func(tables any)) kit.Safeguard {
	return kit.Safeguard{Name: "markers", Title: "the markers that compensations leave",
		Around: func(state any, _ service.Input, apply func()) {
			apply()
			switch tables := state.(type) {
			case *gateway.Ledger:
				drop(&tables.Accounts, func(a gateway.Account) bool { return a.Reversed && len(a.ChargeKeys) == 0 })
			case *billing.Books:
				drop(&tables.Payments, func(p billing.Payment) bool { return p.Status == billing.Voided })
			default:
				erase(state)
			}
		}}
}

// decideOnce hides a decision to ship from the rule that takes a cancel. The parcel has left all the same.
func decideOnce[S any, Cancel service.Input, V any](
	decisions func(S) *service.Rows[events.OrderID, V], shipped func(V) bool,
) kit.Safeguard {
	return kit.Safeguard{Name: "decide-once", Title: "the memory that the order has shipped",
		Around: func(state any, input service.Input, apply func()) {
			own, decides := state.(S)
			if _, cancels := input.(Cancel); !decides || !cancels {
				apply()
				return
			}
			id := events.OrderID(input.Subject())
			if decision, _ := decisions(own).Get(id); shipped(decision) {
				drop(decisions(own), shipped)
				defer decisions(own).Put(id, decision)
			}
			apply()
		}}
}

func drop[V any](rows *service.Rows[events.OrderID, V], erased func(V) bool) {
	for id, row := range rows.All() {
		if erased(row) {
			rows.Delete(id)
		}
	}
}

const cancel = "request:cancel"

// lessons are the same in every saga, given the handlers that pay and that ship, and the cues by which a
// cancel comes too late.
func lessons(pay, ship string, tooLate ...kit.Cue) []kit.Lesson {
	hold := func(handler string) kit.Cue { return kit.Cue{Held: []string{handler}} }
	move := func(name string) kit.Cue { return kit.Cue{Move: name} }
	return []kit.Lesson{
		{
			Name: "overtakes", Title: "The refund overtakes the charge", Safeguard: "markers",
			Cues: []kit.Cue{hold(pay), move(cancel), hold(pay), {}},
		},
		{
			Name: "too-late", Title: "The cancel comes too late", Safeguard: "decide-once",
			Cues: append(tooLate, kit.Cue{}),
		},
		{
			Name: "late-copy", Title: "A duplicate arrives after the end", Safeguard: "markers",
			Cues: []kit.Cue{hold(ship), move(cancel), hold(ship), {}, move("deliver:" + ship), {}},
		},
		{
			Name: "lost-reply", Title: "The gateway's reply is lost", Safeguard: "idempotency-key",
			Cues: []kit.Cue{move("call:" + pay), {}},
		},
	}
}
