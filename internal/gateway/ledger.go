package gateway

import (
	"context"
	"database/sql"
	"embed"
	"maps"
	"slices"

	"github.com/lib/pq"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
)

//go:embed migrations
var migrations embed.FS

// Schema creates the ledger.
var Schema = postgres.Schema{Owner: "gateway", Files: migrations}

// entry is one call's change to an account.
type entry struct {
	order events.OrderID
	apply func(*account)
}

// post applies a group of entries in three statements. One lock serialises all changes, which makes
// a charge and a reversal of the same order atomic even before the order has a row.
func post(tx *sql.Tx, entries []entry) error {
	if err := lockLedger(tx); err != nil {
		return err
	}
	accounts := map[events.OrderID]*account{}
	var ids pq.StringArray
	for _, e := range entries {
		accounts[e.order] = &account{OrderID: e.order, ChargeKeys: []string{}}
		ids = append(ids, string(e.order))
	}
	known, err := postgres.All(context.Background(), tx, func(a *account) []any { return []any{postgres.AsJSON(a)} },
		`SELECT to_json(ledger) FROM ledger WHERE order_id = ANY ($1)`, ids)
	if err != nil {
		return err
	}
	for _, a := range known {
		accounts[a.OrderID] = &a
	}
	for _, e := range entries {
		e.apply(accounts[e.order])
	}
	changed := slices.Collect(maps.Values(accounts))
	_, err = tx.Exec(`
		INSERT INTO ledger AS l SELECT * FROM json_populate_recordset(NULL::ledger, $1)
		ON CONFLICT (order_id) DO UPDATE
		SET (order_id, token, charge_keys, amount_cents, refunded_cents, reversed, charge_calls, refund_calls)
			= ROW (excluded.*)`, postgres.AsJSON(&changed))
	return err
}

func lockLedger(tx *sql.Tx) error {
	_, err := tx.Exec(`SELECT pg_advisory_xact_lock(1)`)
	return err
}

// repairRefunds lets the refunds of every charge made so far go through.
func repairRefunds(ctx context.Context, db *sql.DB) (repaired int64, err error) {
	err = postgres.InTx(ctx, db, func(tx *sql.Tx) (err error) {
		if err := lockLedger(tx); err != nil {
			return err
		}
		repaired, err = postgres.Changed(
			tx.Exec(`UPDATE ledger SET token = $1 WHERE token = $2`, TokenOK, TokenRefundFails))
		return err
	})
	return repaired, err
}

// Movement is the money that really moved for one order.
type Movement struct {
	OrderID       events.OrderID `json:"order_id"`
	AmountCents   int64          `json:"amount_cents"`
	RefundedCents int64          `json:"refunded_cents"`
}

func movements(ctx context.Context, db *sql.DB, from, to string) ([]Movement, error) {
	fields := func(m *Movement) []any { return []any{&m.OrderID, &m.AmountCents, &m.RefundedCents} }
	return postgres.All(ctx, db, fields, `
		SELECT order_id, amount_cents, refunded_cents FROM ledger
		WHERE order_id BETWEEN $1 AND $2 AND charge_keys <> '{}'
		ORDER BY order_id`, from, to)
}
