package saga

import (
	"slices"

	"orderflow/internal/gateway"
	"orderflow/services/billing"
	"orderflow/services/fulfillment"
	"orderflow/services/notifications"
	"orderflow/services/orchestrator"
	"orderflow/services/orchestrator/workflow"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/service"
	"orderflow/shared/table"
)

// Short charges the card, and then ships.
var Short = &Saga{
	Name:      "short",
	services:  shortServices,
	Stories:   []Story{Ships, Declined, SoldOut, LostReply, RefundFails, Overtaken},
	Undone:    SoldOut,
	Customers: slices.Concat(customers, soldOut(true)),
	Stockroom: "fulfillment",
	Stages: append([]Stage{
		{"charging", func(f Facts) bool { return f.Payment.Status != "" }},
		{"shipping", func(f Facts) bool { return f.Shipment != nil }},
	}, lastStages...),
	sources: []source{
		ordersSource,
		ledgerSource,
		sourceOf("billing", readPayment),
		decisionsSource,
		sagasSource,
		emailsSource,
	},
	judge: judgeCoordinator,
	Model: Model{
		Scenarios: scenarios(),
		Requests:  cancelAndDeadline,
		Safeguards: []Safeguard{
			markers(func(state *table.State) {
				if w, ok := state.Value.(*fulfillment.Warehouse); ok {
					drop(&w.Decisions, func(d fulfillment.Decision) bool { return d.ShipmentID == "" })
				}
			}),
			idempotencyKey,
			decideOnce[*fulfillment.Warehouse, events.CancelRequested](
				func(w *fulfillment.Warehouse) *service.Rows[events.OrderID, fulfillment.Decision] {
					return &w.Decisions
				},
				func(d fulfillment.Decision) bool { return d.ShipmentID != "" }),
		},
		Lessons: lessons("billing.charge", "fulfillment.ship",
			Cue{Move: "commit:billing.charge"}, Cue{Held: []string{"fulfillment.ship"}}, Cue{Move: cancel},
			Cue{Held: []string{"fulfillment.withhold", Front}}, Cue{Held: []string{"orders.note-shipped"}}),
		Shelves: func(state *table.State) *service.Rows[string, fulfillment.Shelf] {
			return &state.Value.(*fulfillment.Warehouse).Shelves
		},
		Taken: func(f Facts) *events.Order { return f.Shipment },
	},
}

func shortServices(style Style, queues service.Topology, deps Dependencies) []service.Service {
	take, notify := orders.Service(deps.OrderDeadline), notifications.Service(deps.Mailer)
	if style == Choreography {
		return []service.Service{take, billing.Service(deps.Gateway), fulfillment.Service(), notify}
	}
	coordinator := orchestrator.Service()
	if style == Temporal {
		coordinator = workflow.Service(deps.Temporal, queues)
	}
	return []service.Service{take, coordinator, billing.Commanded(deps.Gateway), fulfillment.Commanded(), notify}
}

// The short saga's own stories.
var (
	Declined = Story{
		Name:        "declined",
		Title:       "A card is declined",
		Explanation: "A decline is an event, not an error: nothing is retried, and there is nothing to undo.",
		Request:     Request(gateway.TokenDeclined, "book"),
	}
	SoldOut = Story{
		Name:        "sold-out",
		Title:       "A sold-out item is refunded",
		Explanation: "The charge has already committed, so it cannot be rolled back. It is compensated.",
		Request:     Request(gateway.TokenOK, "poster"),
	}
	RefundFails = Story{
		Name:        "refund-fails",
		Title:       "A refund keeps failing",
		Explanation: "After 8 attempts the message becomes a dead letter, and waits for an operator to replay it.",
		Request:     Request(gateway.TokenRefundFails, "poster"),
	}
)

var decisionsSource = sourceOf("fulfillment", func(w *fulfillment.Warehouse, f *Facts) {
	decision, _ := w.Decisions.Get(f.ID)
	f.Shipment, f.Rejected = decision.Contents, decision.Reason
})

var sagasSource = sourceOf(Coordinator, func(s *orchestrator.Sagas, f *Facts) {
	saga, _ := s.ByOrder.Get(f.ID)
	f.Coordinated = orders.Steps{Payment: saga.Payment, Fulfillment: saga.Fulfillment}
})

// judgeCoordinator allows the saga's row to lag behind the order, but not to contradict it.
func judgeCoordinator(f Facts, find Finder) {
	undone := []events.StepState{events.StepFailed, events.StepCompensated}
	saga := f.Coordinated
	wrong := f.Order.Status == orders.Cancelled && saga.Fulfillment == events.StepCompleted
	if f.Order.Status == orders.Shipped {
		wrong = slices.Contains(undone, saga.Payment) || slices.Contains(undone, saga.Fulfillment)
	}
	if wrong {
		find(WrongRecord, "%s, but the coordinator has payment %s and fulfillment %s",
			f.Order.Status, saga.Payment, saga.Fulfillment)
	}
}
