// Package accounts signs users up.
package accounts

import (
	"context"
	"embed"
	"net/http"

	"github.com/labstack/echo/v4"

	"orderflow/examples/signup/contract"
	"orderflow/shared/httpapi"
	"orderflow/shared/service"
)

//go:embed migrations
var migrations embed.FS

// guide: request

// Service declares accounts.
func Service() service.Service {
	return service.Service{
		Name: "accounts", Migrations: migrations,
		Triggers: []service.Trigger{service.When("PUT /users/{name}", contract.SignedUp{})},
		Routes: func(server *httpapi.Server, store service.Store) {
			server.PUT("/users/:name", func(c echo.Context) error { return signUp(c, store) })
		},
	}
}

func signUp(c echo.Context, store service.Store) error {
	event := contract.SignedUp{User: httpapi.Param(c, "name")}
	if err := event.Validate(); err != nil {
		return err
	}
	if err := store.Transact(c.Request().Context(), func(ctx context.Context, tx *service.Tx) error {
		result, err := tx.ExecContext(ctx, `INSERT INTO users VALUES ($1) ON CONFLICT DO NOTHING`, event.User)
		if err != nil {
			return err
		}
		if inserted, _ := result.RowsAffected(); inserted == 1 { // a repeat finds its row, and emits nothing
			tx.Record(service.Did("created the user"))
			tx.Emit(event)
		}
		return nil
	}); err != nil {
		return err
	}
	return c.JSON(http.StatusOK, event)
}
