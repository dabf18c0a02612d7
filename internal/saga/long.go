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
	"orderflow/internal/gateway"
	"orderflow/services/fulfillment"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/service"
	"orderflow/shared/table"
)

// Long reserves, checks for fraud, authorizes, waits for a warehouse, and captures.
var Long = &Saga{
	Name:     "long",
	services: longServices,
	Stories:  []Story{Ships, Suspected, declinedLate, LostReply, slowLane, captureFails, Overtaken},
	Undone:   declinedLate,
	Customers: slices.Concat(customers, soldOut(false),
		[]Customer{{Weight: 4, Request: Suspected.Request, Reason: events.ReasonFraudSuspected}}),
	Stockroom: "inventory",
	Stages: append([]Stage{
		{"reserving", func(f Facts) bool { return f.Reserved != nil }},
		{"checking", func(f Facts) bool { return f.Cleared }},
		{"authorizing", func(f Facts) bool { return f.Payment.Status != "" }},
		{"packing", func(f Facts) bool { return f.Shipment != nil }},
		{"capturing", func(f Facts) bool { return f.Payment.WasConfirmed }},
	}, lastStages...),
	Nudge: &Nudge{Label: "The warehouse has packed it", Part: "warehouse", Path: "/parcels/%s/packed"},
	sources: []source{
		ordersSource,
		ledgerSource,
		sourceOf("payments", readPayment),
		parcelsSource,
		checksSource,
		reservationsSource,
		emailsSource,
	},
	judge: judgeCheckout,
	Model: longModel,
}

func longServices(style Style, queues service.Topology, deps Dependencies) []service.Service {
	c := checkout.Config{
		Processor: deps.Gateway, Mailer: deps.Mailer, Warehouse: deps.Warehouse, Slack: deps.OrderDeadline,
		Version: deps.Version,
	}
	checksFraud := c.Version != checkout.V1
	switch style {
	case Orchestration:
		return checkout.Commanded(c, orchestrator.Service(checksFraud), false)
	case Temporal:
		return checkout.Commanded(c, workflow.Service(deps.Temporal, queues, c.Warehouse.Timeout, checksFraud), true)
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

func judgeCheckout(f Facts, find Finder) {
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

func aboutOrder(id events.OrderID) service.Input { return events.About{OrderID: id} }

var longModel = Model{
	Scenarios: scenarios(Scenario{
		"suspected", "One order, too large to trust", []string{gateway.TokenOK}, 1, fraud.LimitCents + 1,
	}),
	Requests: append(slices.Clone(cancelAndDeadline),
		Outside{
			Name: "packed", Title: "The warehouse calls back", Part: "warehouse", Trigger: warehouse.Answer.Trigger,
			Input: aboutOrder, Due: true, Crowded: true,
			Possible: func(f Facts) bool { return f.Awaits != "" || f.Shipment != nil || f.Rejected != "" },
		},
		Outside{
			Name:     "timeout",
			Title:    "The warehouse's time runs out",
			Part:     "warehouse",
			Trigger:  warehouse.TimeOut.Trigger,
			Input:    aboutOrder,
			Possible: func(f Facts) bool { return f.Awaits != "" || f.Shipment != nil },
		}),
	Safeguards: []Safeguard{
		markers(func(state *table.State) {
			switch tables := state.Value.(type) {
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
	},
	Lessons: lessons("payments.authorize", "warehouse.pack",
		Cue{Held: []string{"packed"}}, Cue{Move: cancel}, Cue{Move: "request:packed"},
		Cue{Held: []string{"payments.capture", "orchestrator.after-pack"}}),
	Shelves: func(state *table.State) *service.Rows[string, fulfillment.Shelf] {
		return &state.Value.(*inventory.Stockroom).Shelves
	},
	Taken: func(f Facts) *events.Order { return f.Reserved },
}
