// Package dashboard shows each device's newest configuration.
package dashboard

import (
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

// Service declares the dashboard.
func Service() service.Service {
	return service.Service{
		Name:       "dashboard",
		Migrations: migrations,
		Handlers:   []service.Handler{service.On("show-configuration", show)},
		Routes: func(server *httpapi.Server, store service.Store) {
			server.GET("/devices", func(c echo.Context) error {
				fields := func(e *contract.ConfigUpdated) []any { return []any{postgres.AsJSON(e)} }
				tiles, err := postgres.All(c.Request().Context(), store, fields,
					`SELECT latest FROM tiles ORDER BY device_id`)
				if err != nil {
					return err
				}
				return c.JSON(http.StatusOK, tiles)
			}, server.Admin)
		},
	}
}

// show keeps the highest version. The inbox drops duplicates of an event; this WHERE drops older ones.
func show(ctx context.Context, tx *service.Tx, e contract.ConfigUpdated) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO tiles VALUES ($1, $2, $3)
		ON CONFLICT (device_id) DO UPDATE SET version = $2, latest = $3 WHERE tiles.version < $2`,
		e.DeviceID, e.Version, postgres.AsJSON(&e))
	return err
}
