// Package registry owns the devices' configurations.
package registry

import (
	"cmp"
	"context"
	"embed"
	"net/http"

	"github.com/labstack/echo/v4"

	"orderflow/examples/devices/contract"
	"orderflow/shared/httpapi"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

//go:embed migrations
var migrations embed.FS

// Service declares the registry.
func Service() service.Service {
	return service.Service{
		Name:       "registry",
		Migrations: migrations,
		Triggers:   []service.Trigger{service.When("PUT /devices/{id}/configuration", contract.ConfigUpdated{})},
		Routes: func(server *httpapi.Server, store service.Store) {
			put := func(c echo.Context) error { return configure(c, store) }
			server.PUT("/devices/:id/configuration", put, server.Admin)
		},
	}
}

func configure(c echo.Context, store service.Store) error {
	configuration, err := httpapi.Body[contract.Configuration](c)
	updated := contract.ConfigUpdated{DeviceID: httpapi.Param(c, "id"), Version: 1, Configuration: configuration}
	if err := cmp.Or(err, updated.Validate()); err != nil {
		return err
	}
	// The row and the event commit together, or neither does.
	if err := store.Transact(c.Request().Context(), func(ctx context.Context, tx *service.Tx) error {
		err := tx.QueryRowContext(ctx, `
			INSERT INTO devices VALUES ($1, 1, $2)
			ON CONFLICT (id) DO UPDATE SET version = devices.version + 1, configuration = $2
			RETURNING version`, updated.DeviceID, postgres.AsJSON(&configuration)).Scan(&updated.Version)
		tx.Emit(updated)
		return err
	}); err != nil {
		return err
	}
	return c.JSON(http.StatusOK, updated)
}
