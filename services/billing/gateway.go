package billing

import (
	"context"

	"orderflow/shared/events"
)

// Gateway is a card processor, behind an adapter. An error means that the outcome is unknown; a decline
// is an Answer. Every call answers with the payment as it stands now.
//
// An order has one payment for ever, and a processor's idempotency keys last about a day. So key covers
// a call that is repeated soon or at the same time, and the adapter must cover one that is replayed
// next week, by finding the order's payment before it makes another. docs/architecture.md says how.
type Gateway interface {
	// Charge answers Confirmed or Declined, or Refunded or Voided if the order has been reversed.
	Charge(ctx context.Context, key string, charge Charge) (Answer, error)
	// Reverse refunds the order's charge (Refunded), or bars one that has not been made (Voided). While a
	// refund is pending it returns an error marked with failure.AsLater.
	Reverse(ctx context.Context, key string, order events.OrderID) (Answer, error)
}

// Charge is a request for an order's money.
type Charge struct {
	OrderID      events.OrderID `json:"order_id"`
	AmountCents  int64          `json:"amount_cents"`
	PaymentToken string         `json:"payment_token"`
}

// Answer is a payment's status at the gateway, and the money that it is about.
type Answer struct {
	Status      Status `json:"status"`
	AmountCents int64  `json:"amount_cents"`
}

// Status is what became of an order's money.
type Status string

// The statuses.
const (
	Confirmed Status = "confirmed"
	Declined  Status = "declined"
	Refunded  Status = "refunded"
	Voided    Status = "voided"
	// RefundPending is only ever the gateway's.
	RefundPending Status = "refund_pending"
)
