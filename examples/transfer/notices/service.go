// Package notices tells a payee that money has arrived. Its handler is a plain one, which runs its own SQL.
package notices

import (
	"context"
	"embed"

	"orderflow/shared/events"
	"orderflow/shared/service"

	"transfer/contract"
)

//go:embed migrations
var migrations embed.FS

// Service declares notices.
func Service() service.Service {
	return service.Service{
		Name: "notices", Purpose: "tells the payee", Migrations: migrations,
		Handlers: []service.Handler{service.On("notify", notify)},
	}
}

func notify(ctx context.Context, tx *service.Tx, e contract.Credited) error {
	message := e.From + " sent you " + events.Money(e.Cents)
	_, err := tx.ExecContext(ctx, `INSERT INTO notices VALUES ($1, $2)`, e.To, message)
	tx.Record(service.Did("left a notice for %s", e.To))
	return err
}
