package saga

import (
	"time"

	"orderflow/internal/gateway"
	"orderflow/services/billing"
	"orderflow/services/fulfillment"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/service"
	"orderflow/shared/table"
)

// Model is what `verify` and `explore` need beside the declarations. It has no rules of its own.
type Model struct {
	Scenarios []Scenario
	// Requests are what may come from outside, beside messages.
	Requests   []Outside
	Safeguards []Safeguard
	Lessons    []Lesson
	// Shelves returns the stock in the Stockroom's tables, and Taken what an order has off them.
	Shelves func(*table.State) *service.Rows[string, fulfillment.Shelf]
	Taken   func(Facts) *events.Order
}

// Scenario is a starting point: some orders for one book each, and the books on the shelf.
type Scenario struct {
	Name, Title string
	// Tokens has each order's payment token. Only the first order can be cancelled.
	Tokens     []string
	Stock      int64
	PriceCents int64
}

// Outside is a request that may come at any moment at which Possible holds.
type Outside struct {
	Name, Title, Part string
	Trigger           service.Trigger
	Input             func(events.OrderID) service.Input
	Possible          func(Facts) bool
	// Due says that it is sure to come in the end, so that an order may rely on it.
	Due bool
	// Crowded says that it is also tried with several orders, on the first.
	Crowded bool
}

// Safeguard is one that can be taken away from outside, with no switch in the rules.
type Safeguard struct {
	Name, Title string
	// Around, if set, runs each rule: it calls apply, and may change the state before and after.
	Around func(state *table.State, input service.Input, apply func())
	// FreshKeys gives each call to the gateway a key of its own.
	FreshKeys bool
}

// Safeguard finds one by its name.
func (s *Saga) Safeguard(name string) (Safeguard, bool) {
	for _, safeguard := range s.Model.Safeguards {
		if safeguard.Name == name {
			return safeguard, true
		}
	}
	return Safeguard{}, false
}

// Lesson is a path that teaches, with the Safeguard that it shows.
type Lesson struct {
	Name, Title, Safeguard string
	Cues                   []Cue
}

// Cue runs the saga in its usual order, but for the deliveries to the Held handlers, until Move can be
// made, and makes it. With no Move it runs until nothing is left. Moves are named without their messages.
type Cue struct {
	Move string
	Held []string
}

// OrderTimeout is how long the model's orders may take.
const OrderTimeout = time.Hour

// Now is the model's time, which stands still. It lies ahead, so that the deadline also passes in a replay on real
// databases.
var Now = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

func scenarios(more ...Scenario) []Scenario {
	const price = 900
	return append([]Scenario{
		{"in-stock", "One order, in stock", []string{gateway.TokenOK}, 1, price},
		{"sold-out", "One order, sold out", []string{gateway.TokenOK}, 0, price},
		{"declined", "One order, whose card is declined", []string{gateway.TokenDeclined}, 1, price},
		{"last-unit", "Two orders after the last unit", []string{gateway.TokenOK, gateway.TokenOK}, 1, price},
	}, more...)
}

var cancelAndDeadline = []Outside{
	{
		Name: "cancel", Title: "The customer cancels", Part: Front, Trigger: orders.Cancel.Trigger, Crowded: true,
		Input:    aboutOrder,
		Possible: func(Facts) bool { return true },
	},
	{
		Name: "deadline", Title: "The deadline passes", Part: Front, Trigger: orders.Expire.Trigger,
		Input: func(id events.OrderID) service.Input {
			return orders.Overdue{OrderID: id, Now: Now.Add(OrderTimeout), Deadline: OrderTimeout}
		},
		Possible: func(Facts) bool { return true },
	},
}

var idempotencyKey = Safeguard{Name: "idempotency-key", Title: "the gateway's idempotency key", FreshKeys: true}

// markers erases, after each rule, what a compensation leaves for an action that is still to come: the
// gateway's bar, a voided payment, and whatever erase knows of.
func markers(erase func(*table.State)) Safeguard {
	return Safeguard{Name: "markers", Title: "the markers that compensations leave",
		Around: func(state *table.State, _ service.Input, apply func()) {
			apply()
			switch tables := state.Value.(type) {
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
) Safeguard {
	return Safeguard{Name: "decide-once", Title: "the memory that the order has shipped",
		Around: func(state *table.State, input service.Input, apply func()) {
			own, decides := state.Value.(S)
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
func lessons(pay, ship string, tooLate ...Cue) []Lesson {
	return []Lesson{
		{"overtakes", "The refund overtakes the charge", "markers",
			[]Cue{{Held: []string{pay}}, {Move: cancel}, {Held: []string{pay}}, {}}},
		{"too-late", "The cancel comes too late", "decide-once", append(tooLate, Cue{})},
		{"late-copy", "A copy arrives after the end", "markers",
			[]Cue{{Held: []string{ship}}, {Move: cancel}, {Held: []string{ship}}, {}, {Move: "deliver:" + ship}, {}}},
		{"lost-reply", "The gateway's reply is lost", "idempotency-key", []Cue{{Move: "lose:" + pay}, {}}},
	}
}
