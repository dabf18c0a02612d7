// Package contract holds the long saga's own messages. It also uses these of shared/events: order.created,
// order.cancel_requested, payment.confirmed, payment.declined, payment.voided, order.shipped and order.cancelled.
package contract

import "orderflow/shared/events"

// The events. Each carries all that the next step needs, so the payment token goes as far as the authorization.
type (
	// StockReserved says that the items are off the shelf.
	StockReserved struct{ events.OrderCreated }
	// StockRefused says that there were too few, and that nothing has been done for the order.
	StockRefused struct{ events.Cancellation }
	// StockReleased says that the order has nothing off the shelf, and never will.
	StockReleased struct{ events.Cancellation }
	// FraudCleared says that the card may be used.
	FraudCleared struct{ events.OrderCreated }
	// FraudRejected says that it may not.
	FraudRejected struct{ events.Cancellation }
	// PaymentAuthorized says that the order's total is held on the card.
	PaymentAuthorized struct{ events.Order }
	// ParcelPacked says that the order will ship. From here it only goes forward.
	ParcelPacked struct{ events.Order }
	// PackingStopped says that the order has not been packed, and never will be.
	PackingStopped struct{ events.Cancellation }
)

// The commands, which only a coordinator sends. Each has at most one immediate reply: one of the events.
// PackParcel has none, since the warehouse answers later.
type (
	ReserveStock     struct{ events.OrderCreated }
	CheckFraud       struct{ events.OrderCreated }
	AuthorizePayment struct{ events.OrderCreated }
	PackParcel       struct{ events.Order }
	CapturePayment   struct{ events.Order }
	CompleteOrder    struct{ events.Order }

	StopPacking  struct{ events.Cancellation }
	VoidPayment  struct{ events.Cancellation }
	ReleaseStock struct{ events.Cancellation }
	CloseOrder   struct{ events.Cancellation }
)

func (StockReserved) Type() string     { return "stock.reserved" }
func (StockRefused) Type() string      { return "stock.refused" }
func (StockReleased) Type() string     { return "stock.released" }
func (FraudCleared) Type() string      { return "fraud.cleared" }
func (FraudRejected) Type() string     { return "fraud.rejected" }
func (PaymentAuthorized) Type() string { return "payment.authorized" }
func (ParcelPacked) Type() string      { return "parcel.packed" }
func (PackingStopped) Type() string    { return "packing.stopped" }

func (ReserveStock) Type() string     { return "stock.reserve" }
func (CheckFraud) Type() string       { return "fraud.check" }
func (AuthorizePayment) Type() string { return "payment.authorize" }
func (PackParcel) Type() string       { return "parcel.pack" }
func (CapturePayment) Type() string   { return "payment.capture" }
func (CompleteOrder) Type() string    { return "order.complete" }
func (StopPacking) Type() string      { return "packing.stop" }
func (VoidPayment) Type() string      { return "payment.void" }
func (ReleaseStock) Type() string     { return "stock.release" }
func (CloseOrder) Type() string       { return "order.close" }
