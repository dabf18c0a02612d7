package orchestrator

import (
	. "orderflow/examples/checkout/contract" //nolint:staticcheck // the saga is written in this vocabulary
	"orderflow/shared/events"
)

// steps is the whole saga. Each step's command is made of the reply that ended the step before it.
var steps = []step{
	{name: "reserve", do: carrying[ReserveStock], done: StockReserved{}, failed: StockRefused{},
		undo: because[ReleaseStock], undone: StockReleased{}},
	{name: "check", do: carrying[CheckFraud], done: FraudCleared{}, failed: FraudRejected{}},
	{name: "authorize", do: carrying[AuthorizePayment], done: PaymentAuthorized{}, failed: events.PaymentDeclined{},
		undo: because[VoidPayment], undone: events.PaymentVoided{}},
	// A stop can come too late. The warehouse then answers that it is done, and the saga goes on.
	{name: "pack", do: about[PackParcel], done: ParcelPacked{}, failed: PackingStopped{},
		undo: because[StopPacking], undone: PackingStopped{}, pivot: true},
	{name: "capture", do: about[CapturePayment], done: events.PaymentConfirmed{}},
	{name: "complete", do: about[CompleteOrder]},
}

// giveUp is the command once all is undone.
var giveUp = because[CloseOrder]

type step struct {
	name string
	do   func(reply events.Event) events.Event
	undo func(events.Cancellation) events.Event
	// These are the types of its replies.
	done, failed, undone events.Event
	// pivot says that once it is done, the saga only goes forward.
	pivot bool
}

func carrying[C interface {
	~struct{ events.OrderCreated }
	events.Event
}](reply events.Event) events.Event {
	return C{reply.(interface{ Placed() events.OrderCreated }).Placed()}
}

func about[C interface {
	~struct{ events.Order }
	events.Event
}](reply events.Event) events.Event {
	return C{reply.(interface{ Ordered() events.Order }).Ordered()}
}

func because[C interface {
	~struct{ events.Cancellation }
	events.Event
}](c events.Cancellation) events.Event {
	return C{c}
}
