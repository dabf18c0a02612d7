package saga

import (
	"slices"

	"orderflow/examples/checkout"
	"orderflow/examples/checkout/contract"
	"orderflow/examples/checkout/fraud"
	"orderflow/examples/checkout/inventory"
	"orderflow/examples/checkout/orchestrator"
	"orderflow/examples/checkout/warehouse"
	"orderflow/examples/checkout/workflow"
	"orderflow/internal/shop/gateway"
	"orderflow/kit"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/service"
)

// Long reserves, checks for fraud, authorizes, waits for a warehouse, and captures.
var Long = &Saga{
	Name:      "long",
	namespace: "orderflow.long",
	services:  longServices,
	Stories:   []Story{Ships, Suspected, declinedLate, LostReply, slowLane, captureFails, Overtaken},
	Undone:    declinedLate,
	customers: slices.Concat(customers, soldOut(false),
		[]customer{{weight: 4, request: Suspected.Request, reason: events.ReasonFraudSuspected}}),
	starts: append(slices.Clone(starts), start{
		name: "suspected", title: "One order, too large to trust", tokens: []string{gateway.TokenOK}, stock: 1,
		priceCents: fraud.LimitCents + 1, ends: []string{cancelled},
	}),
	meanwhile: warehouseAndDeadline,
	Stock: stockIn("inventory", func(s *inventory.Stockroom) *shelves { return &s.Shelves },
		func(s *inventory.Stockroom, id events.OrderID) *events.Order {
			reservation, _ := s.Reservations.Get(id)
			return reservation.Contents
		}),
	Stages: append([]Stage{
		{"reserving", func(f Facts) bool { return f.Reserved != nil }},
		{"checking", func(f Facts) bool { return f.Cleared }},
		{"authorizing", func(f Facts) bool { return f.Payment.Status != "" }},
		{"packing", func(f Facts) bool { return f.Shipment != nil }},
		{"capturing", func(f Facts) bool { return f.Payment.WasConfirmed }},
	}, lastStages...),
	Nudge: &Nudge{Label: "The warehouse has packed it", Part: "warehouse", Path: "/parcels/%s/packed"},
	sources: []source{
		ordersSource, ledgerSource, paymentsSource, parcelsSource, checksSource, reservationsSource, emailsSource,
	},
	payments:   paymentsSource,
	judge:      judgeCheckout,
	safeguards: longSafeguards,
	lessons: lessons("payments.authorize", "warehouse.pack",
		kit.Cue{Held: []string{"packed"}}, kit.Cue{Move: cancel}, kit.Cue{Move: "request:packed"},
		kit.Cue{Held: []string{"payments.capture", "orchestrator.after-pack"}}),
}

func longServices(style kit.Style, queues service.Topology, deps dependencies) []service.Service {
	c := checkout.Config{
		Processor: deps.gateway, Mailer: deps.mailer, Warehouse: deps.warehouse, Slack: deps.orderDeadline,
		Version: deps.version,
	}
	checksFraud := c.Version != checkout.V1
	switch style {
	case kit.Orchestration:
		return checkout.Commanded(c, orchestrator.Service(checksFraud), false)
	case kit.Temporal:
		return checkout.Commanded(c, workflow.Service(deps.temporal, queues, c.Warehouse.Timeout, checksFraud), true)
	}
	return checkout.Choreographed(c)
}

// The long saga's own stories.
var (
	Suspected = Story{
		Name:        "fraud",
		Title:       "The fraud check says no",
		Explanation: "The stock is already reserved, so it is released. The card is never used.",
		Request: changed(Ships.Request,
			func(r *orders.Request) { r.Items = []events.Item{{SKU: "book", Quantity: 100}} }),
	}
	declinedLate = Story{
		Name:        Declined.Name,
		Title:       Declined.Title,
		Explanation: "A decline is an event, not an error. The stock is already reserved, so it is released.",
		Request:     Declined.Request,
	}
	slowLane = Story{
		Name:        "slow-warehouse",
		Title:       "The warehouse does not answer",
		Explanation: "The order waits as one row, until you answer on its page or its timeout undoes it.",
		Request:     changed(Ships.Request, func(r *orders.Request) { r.ShippingAddress = warehouse.SlowLane }),
	}
	captureFails = Story{
		Name:        "capture-fails",
		Title:       "The capture keeps failing",
		Explanation: "A packed order only goes forward, so the message becomes a dead letter for an operator.",
		Request:     Request(gateway.TokenCaptureFails, "book"),
	}
)

func changed(request orders.Request, change func(*orders.Request)) orders.Request {
	change(&request)
	return request
}

const awaitsWarehouse = "The order waits for the warehouse to call back, or for that step's timeout."

var paymentsSource = sourceOf("payments", readPayment)

var parcelsSource = sourceOf("warehouse", func(floor *warehouse.Floor, f *Facts) {
	switch parcel, _ := floor.Parcels.Get(f.ID); parcel.Status {
	case warehouse.Packed:
		f.Shipment = parcel.Contents
	case warehouse.Awaited:
		f.Awaits = awaitsWarehouse
	default:
		f.Rejected = parcel.Reason
	}
})

var checksSource = sourceOf("fraud", func(checks *fraud.Checks, f *Facts) {
	verdict, checked := checks.Verdicts.Get(f.ID)
	f.Cleared, f.Suspected = verdict.Cleared, checked && !verdict.Cleared
})

var reservationsSource = sourceOf("inventory", func(stockroom *inventory.Stockroom, f *Facts) {
	reservation, _ := stockroom.Reservations.Get(f.ID)
	f.Reserved = reservation.Contents
})

func judgeCheckout(f Facts, find finder) {
	if f.Charges > 0 && !f.Cleared {
		find(Unchecked, "its card was used, and no fraud check had cleared it")
	}
	if f.Order.Status == orders.Shipped && f.Reserved == nil {
		find(WrongGoods, "shipped, but its items are still on the shelf")
	} else if f.Order.Status == orders.Cancelled && f.Reserved != nil {
		find(WrongGoods, "cancelled, but its items are still reserved")
	}
	if f.Order.Status == orders.Cancelled && f.Awaits != "" {
		find(WrongGoods, "cancelled, but the warehouse may still pack it")
	}
}

func warehouseAndDeadline(r *kit.Run, id events.OrderID, crowded bool) {
	deadline(r, id, crowded)
	packed := named(r.Meanwhile(warehouse.Answer, events.About{OrderID: id}), "packed", "The warehouse calls back")
	packed.Sure, packed.When = true, func(w kit.World, id string) bool {
		f := read(w, id, parcelsSource)
		return f.Awaits != "" || f.Shipment != nil || f.Rejected != ""
	}
	if !crowded {
		timeout := r.Meanwhile(warehouse.TimeOut, events.About{OrderID: id})
		named(timeout, "timeout", "The warehouse's time runs out").When = func(w kit.World, id string) bool {
			f := read(w, id, parcelsSource)
			return f.Awaits != "" || f.Shipment != nil
		}
	}
}

var longSafeguards = []kit.Safeguard{
	markers(func(state any) {
		switch tables := state.(type) {
		case *warehouse.Floor:
			drop(&tables.Parcels, func(p warehouse.Parcel) bool { return p.Status == warehouse.Stopped })
		case *inventory.Stockroom:
			drop(&tables.Reservations, func(r inventory.Reservation) bool { return r.Contents == nil })
		}
	}),
	idempotencyKey,
	decideOnce[*warehouse.Floor, contract.StopPacking](
		func(f *warehouse.Floor) *service.Rows[events.OrderID, warehouse.Parcel] { return &f.Parcels },
		func(p warehouse.Parcel) bool { return p.Status == warehouse.Packed }),
}
