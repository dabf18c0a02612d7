// Package credits gives each new user something to spend.
package credits

import (
	"context"
	"embed"

	"orderflow/examples/signup/contract"
	"orderflow/shared/service"
)

//go:embed migrations
var migrations embed.FS

// guide: handler

// Service declares credits.
func Service() service.Service {
	return service.Service{
		Name: "credits", Migrations: migrations,
		Handlers: []service.Handler{service.On("welcome", welcome)},
	}
}

func welcome(ctx context.Context, tx *service.Tx, e contract.SignedUp) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO balances VALUES ($1, 500) ON CONFLICT (name) DO UPDATE SET cents = balances.cents + 500`, e.User)
	tx.Record(service.Did("credited $5.00"))
	return err
}
