package workflow

import (
	"encoding/json/v2"
	"slices"

	"go.temporal.io/sdk/workflow"

	. "orderflow/examples/checkout/contract" //nolint:staticcheck // the saga is written in this vocabulary
	base "orderflow/services/orchestrator/workflow"
	"orderflow/shared/events"
)

// run is one order's workflow.
type run struct {
	Checkout
	ctx workflow.Context
	// cancel is ready once the customer or the deadline wants the order stopped.
	cancel workflow.Future
	cause  base.Cause
	reply  events.Received
	undos  []func(events.Cancellation)
}

// Saga is the workflow.
func (c Checkout) Saga(ctx workflow.Context, created *base.Input[events.OrderCreated]) error {
	r := &run{Checkout: c, ctx: ctx, cancel: base.Cancellation(ctx, created)}
	release := func(why events.Cancellation) { r.send("inventory", ReleaseStock{Cancellation: why}) }
	void := func(why events.Cancellation) { r.send("payments", VoidPayment{Cancellation: why}) }
	if created == nil { // the cancel came first, or again after the end: any step may have happened
		r.undos = append(r.undos, release, void)
		if r.send("warehouse", StopPacking{Cancellation: r.why()}); base.Is[ParcelPacked](r.reply) {
			return nil
		}
		return r.compensate()
	}
	order := created.Data
	r.cause = created.Cause

	r.undos = append(r.undos, release) // before the step, which may happen even if it is interrupted
	if !try[StockReserved](r, "inventory", ReserveStock{OrderCreated: order}) {
		return r.compensate()
	}
	if c.ChecksFraud(ctx) && !try[FraudCleared](r, "fraud", CheckFraud{OrderCreated: order}) {
		return r.compensate()
	}
	r.undos = append(r.undos, void)
	if !try[PaymentAuthorized](r, "payments", AuthorizePayment{OrderCreated: order}) {
		return r.compensate()
	}
	r.send("warehouse", PackParcel{Order: order.Order})
	if !r.awaitParcel(order.OrderID) {
		return r.compensate()
	}
	r.send("payments", CapturePayment{Order: order.Order})
	r.send("orders", CompleteOrder{Order: order.Order})
	return nil
}

// awaitParcel waits for the warehouse's signal, the timer or a cancel. After either of the last two, the
// warehouse's service decides whether the parcel was packed first.
func (r *run) awaitParcel(id events.OrderID) (packed bool) {
	why := events.Cancel(id, events.ReasonWarehouseTimeout)
	workflow.NewSelector(r.ctx).
		AddReceive(workflow.GetSignalChannel(r.ctx, packedSignal), func(signals workflow.ReceiveChannel, _ bool) {
			packed = signals.Receive(r.ctx, &r.cause)
		}).
		AddFuture(workflow.NewTimer(r.ctx, r.Timeout), func(workflow.Future) {}).
		AddFuture(r.cancel, func(workflow.Future) { r.reply = events.Received{}; why = r.why() }).
		Select(r.ctx)
	if !packed {
		r.send("warehouse", StopPacking{Cancellation: why})
	}
	return packed || base.Is[ParcelPacked](r.reply)
}

// compensate undoes the steps in reverse.
func (r *run) compensate() error {
	why := r.why()
	for _, undo := range slices.Backward(r.undos) {
		undo(why)
	}
	r.send("orders", CloseOrder{Cancellation: why})
	return nil
}

// why is the reason in the last reply or, if a cancel interrupted the step, the cancel's.
func (r *run) why() events.Cancellation {
	if base.Is[events.PaymentDeclined](r.reply) {
		return events.Cancel(events.OrderID(r.reply.Subject), events.ReasonPaymentDeclined)
	}
	var request base.Input[events.Cancellation]
	if json.Unmarshal(r.reply.Data, &request.Data) != nil {
		_ = r.cancel.Get(r.ctx, &request) // it is settled with a value, never an error
		r.cause = request.Cause
	}
	return request.Data
}

// try sends a command unless a cancel interrupts it, and says whether its reply was a Done.
func try[Done events.Event](r *run, to string, command events.Event) bool {
	r.heard(r.Send(r.ctx, to, r.cause, command, r.cancel))
	return base.Is[Done](r.reply)
}

func (r *run) send(to string, command events.Event) {
	r.heard(r.Send(r.ctx, to, r.cause, command, nil))
}

func (r *run) heard(reply events.Received) {
	if r.reply = reply; reply.ID != "" {
		r.cause = base.CauseOf(reply)
	}
}
