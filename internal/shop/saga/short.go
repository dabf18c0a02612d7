package saga

import (
	"slices"

	"orderflow/internal/shop/gateway"
	"orderflow/kit"
	"orderflow/services/billing"
	"orderflow/services/fulfillment"
	"orderflow/services/notifications"
	"orderflow/services/orchestrator"
	"orderflow/services/orchestrator/workflow"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/service"
)

// Short charges the card, and then ships.
var Short = &Saga{
	Name:      "short",
	namespace: "orderflow",
	services:  shortServices,
	Stories:   []Story{Ships, Declined, SoldOut, LostReply, RefundFails, Overtaken},
	Undone:    SoldOut,
	customers: slices.Concat(customers, soldOut(true)),
	starts:    starts,
	meanwhile: deadline,
	Stock: stockIn("fulfillment", func(w *fulfillment.Warehouse) *shelves { return &w.Shelves },
		func(w *fulfillment.Warehouse, id events.OrderID) *events.Order {
			decision, _ := w.Decisions.Get(id)
			return decision.Contents
		}),
	Stages: append([]Stage{
		{"charging", func(f Facts) bool { return f.Payment.Status != "" }},
		{"shipping", func(f Facts) bool { return f.Shipment != nil }},
	}, lastStages...),
	sources:  []source{ordersSource, ledgerSource, billingSource, decisionsSource, sagasSource, emailsSource},
	payments: billingSource,
	judge:    judgeCoordinator,
	safeguards: []kit.Safeguard{
		markers(func(tables any) {
			if w, ok := tables.(*fulfillment.Warehouse); ok {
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
	lessons: lessons("billing.charge", "fulfillment.ship",
		kit.Cue{Move: "deliver:billing.charge"}, kit.Cue{Held: []string{"fulfillment.ship"}}, kit.Cue{Move: cancel},
		kit.Cue{Held: []string{"fulfillment.withhold", Front}}, kit.Cue{Held: []string{"orders.note-shipped"}}),
}

func shortServices(style kit.Style, queues service.Topology, deps dependencies) []service.Service {
	take, notify := orders.Service(deps.orderDeadline), notifications.Service(deps.mailer)
	if style == kit.Choreography {
		return []service.Service{take, billing.Service(deps.gateway), fulfillment.Service(), notify}
	}
	coordinator := orchestrator.Service()
	if style == kit.Temporal {
		coordinator = workflow.Service(deps.temporal, queues)
	}
	return []service.Service{take, coordinator, billing.Commanded(deps.gateway), fulfillment.Commanded(), notify}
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

var billingSource = sourceOf("billing", readPayment)

var decisionsSource = sourceOf("fulfillment", func(w *fulfillment.Warehouse, f *Facts) {
	decision, _ := w.Decisions.Get(f.ID)
	f.Shipment, f.Rejected = decision.Contents, decision.Reason
})

var sagasSource = sourceOf(kit.Coordinator, func(s *orchestrator.Sagas, f *Facts) {
	saga, _ := s.ByOrder.Get(f.ID)
	f.Coordinated = orders.Steps{Payment: saga.Payment, Fulfillment: saga.Fulfillment}
})

// judgeCoordinator allows the saga's row to lag behind the order, but not to contradict it.
func judgeCoordinator(f Facts, find finder) {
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
