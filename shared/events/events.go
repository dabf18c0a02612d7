package events

import (
	"cmp"
	"time"
)

// OrderCreated says that an order was priced and stored.
type OrderCreated struct {
	Order
	PaymentToken string `json:"payment_token"`
	// CreatedAt and Deadline are by the clock of the orders database. Compare them with each other, not with yours.
	CreatedAt time.Time `json:"created_at,omitzero"`
	Deadline  time.Time `json:"deadline,omitzero"`
}

// Placed returns the OrderCreated within any message that embeds one.
func (e OrderCreated) Placed() OrderCreated { return e }

// PaymentConfirmed says that the gateway took the order's total.
type PaymentConfirmed struct{ Order }

// PaymentDeclined says that the gateway refused the card.
type PaymentDeclined struct{ About }

// OrderShipped says that the items left the stock.
type OrderShipped struct {
	Order
	ShipmentID string `json:"shipment_id"`
}

// CancelRequested says that the customer or the deadline wants the order stopped.
type CancelRequested struct{ Cancellation }

// FulfillmentRejected says that the order has not shipped and never will.
type FulfillmentRejected struct{ Cancellation }

// PaymentRefunded says that the gateway gave the money back.
type PaymentRefunded struct {
	Cancellation
	AmountCents int64 `json:"amount_cents"`
}

// PaymentVoided says that the gateway took no money for the order and never will.
type PaymentVoided struct{ Cancellation }

// OrderCancelled says that the order is over and nothing is owed.
type OrderCancelled struct {
	Cancellation
	CustomerEmail string `json:"customer_email"`
}

func (OrderCreated) Type() string        { return "order.created" }
func (PaymentConfirmed) Type() string    { return "payment.confirmed" }
func (PaymentDeclined) Type() string     { return "payment.declined" }
func (OrderShipped) Type() string        { return "order.shipped" }
func (CancelRequested) Type() string     { return "order.cancel_requested" }
func (FulfillmentRejected) Type() string { return "fulfillment.rejected" }
func (PaymentRefunded) Type() string     { return "payment.refunded" }
func (PaymentVoided) Type() string       { return "payment.voided" }
func (OrderCancelled) Type() string      { return "order.cancelled" }

func (e OrderCreated) Validate() error {
	return cmp.Or(e.Order.Validate(), CheckLine("payment_token", e.PaymentToken, MaxTokenLength))
}

func (e OrderShipped) Validate() error {
	return cmp.Or(e.Order.Validate(), CheckLine("shipment_id", e.ShipmentID, maxIDLength))
}

func (e PaymentRefunded) Validate() error {
	return cmp.Or(e.Cancellation.Validate(), CheckRange("amount_cents", e.AmountCents, 0, MaxTotalCents))
}

func (e OrderCancelled) Validate() error {
	return cmp.Or(e.Cancellation.Validate(), checkEmail(e.CustomerEmail))
}
