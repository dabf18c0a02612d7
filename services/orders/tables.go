package orders

import (
	"fmt"
	"time"

	"orderflow/shared/events"
	"orderflow/shared/service"
)

// Shop is the tables that the rules work on.
type Shop struct {
	// Prices are read without a lock: an order takes the price that it sees.
	Prices service.Rows[string, Price]          `table:"products,readonly" key:"sku" column:"price_cents"`
	Orders service.Rows[events.OrderID, Record] `table:"orders" subject:"id"`
	// Now comes from the database, so one clock both sets a deadline and checks it.
	Now time.Time `clock:"database"`
}

// Price is in cents.
type Price int64

// Record is an order with what the API does not show.
type Record struct {
	Order
	Key    IdempotencyKey `db:"idempotency_key,null,unique,secret"`
	Digest string         `db:"request_digest,secret"`
	// SweepAt is the deadline, and then the time of each repeat of the cancel request. A finished order has none.
	SweepAt time.Time `db:"sweep_at,null"`
}

// IdempotencyKey is the header by which a client can repeat a request safely. It is empty if there was none.
type IdempotencyKey string

func (r Record) String() string {
	return fmt.Sprintf("order %s; payment %s, fulfillment %s", r.Progress, r.Steps.Payment, r.Steps.Fulfillment)
}
