package gateway

import (
	"context"
	"embed"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
)

//go:embed migrations
var migrations embed.FS

// repair lets the refunds and captures of every payment made so far go through.
func repair(ctx context.Context, db postgres.Querier) (int64, error) {
	return postgres.Changed(db.ExecContext(ctx,
		`UPDATE ledger SET token = $1 WHERE token IN ($2, $3)`, TokenOK, TokenRefundFails, TokenCaptureFails))
}

// Movement is the money that really moved for one order.
type Movement struct {
	OrderID       events.OrderID `json:"order_id"`
	AmountCents   int64          `json:"amount_cents"`
	RefundedCents int64          `json:"refunded_cents"`
}

func movements(ctx context.Context, db postgres.Querier, from, to string) ([]Movement, error) {
	fields := func(m *Movement) []any { return []any{&m.OrderID, &m.AmountCents, &m.RefundedCents} }
	return postgres.All(ctx, db, fields, `
		SELECT order_id, amount_cents, refunded_cents FROM ledger
		WHERE order_id BETWEEN $1 AND $2 AND charge_keys <> '{}' AND NOT uncaptured
		ORDER BY order_id`, from, to)
}
