package gateway

import (
	"context"
	"embed"

	"github.com/lib/pq"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

//go:embed migrations
var migrations embed.FS

// Schema creates the ledger.
var Schema = postgres.Schema{Owner: "gateway", Files: migrations}

const (
	columns = `token, charge_keys, keys_expire_at, amount_cents, refunded_cents, held_cents,
		declined, uncaptured, reversed, charge_calls, refund_calls`
	saved = `unnest($1::uuid[], $2::text[], $3::text[], $4::timestamptz[], $5::bigint[], $6::bigint[], $7::bigint[],
		$8::boolean[], $9::boolean[], $10::boolean[], $11::int[], $12::int[]) AS new (id, ` + columns + `)`
	values = `new.token, coalesce(new.charge_keys, '{}')::text[], new.keys_expire_at,
		new.amount_cents, new.refunded_cents, new.held_cents,
		new.declined, new.uncaptured, new.reversed, new.charge_calls, new.refund_calls`
)

func (a *Account) columns() []any {
	return []any{
		&a.Token, (*pq.StringArray)(&a.ChargeKeys), &a.KeysExpireAt, &a.AmountCents, &a.RefundedCents, &a.HeldCents,
		&a.Declined, &a.Uncaptured, &a.Reversed, &a.ChargeCalls, &a.RefundCalls,
	}
}

// Lock implements service.State.
func (l *Ledger) Lock(ctx context.Context, tx service.Querier, inputs []service.Input) error {
	return l.Accounts.Lock(ctx, tx, service.Subjects[events.OrderID](inputs), (*Account).columns,
		`SELECT order_id, `+columns+` FROM ledger WHERE order_id = ANY ($1) ORDER BY order_id FOR UPDATE`)
}

// Save implements service.State.
func (l *Ledger) Save(ctx context.Context, tx service.Querier) error {
	if err := l.Accounts.Insert(ctx, tx, (*Account).columns,
		`INSERT INTO ledger (order_id, `+columns+`) SELECT id, `+values+` FROM `+saved); err != nil {
		return err
	}
	return l.Accounts.Update(ctx, tx, (*Account).columns,
		`UPDATE ledger SET (`+columns+`) = (`+values+`) FROM `+saved+` WHERE order_id = ANY ($1) AND order_id = id`)
}

// Describe implements service.Describer.
func (l *Ledger) Describe(id string) string {
	account, _ := l.Accounts.Get(events.OrderID(id))
	return account.String()
}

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
