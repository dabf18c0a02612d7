package runner

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"orderflow/shared/httpapi"
	"orderflow/shared/telemetry"
)

func (p *process) server() *httpapi.Server {
	server := httpapi.New(p.HTTP)
	server.Use(telemetry.HTTP, p.afterMigration)
	server.Probes(func(c echo.Context) error { return p.readyz(c, server.IsAdmin(c)) }, p.observer.Metrics())
	if p.Role != RoleForwarder && p.service.Routes != nil {
		p.service.Routes(server, p.requests.asStore())
	}
	return server
}

func (p *process) afterMigration(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if !p.migrated.Load() && !httpapi.IsProbe(c) {
			return httpapi.Refuse(http.StatusServiceUnavailable, "the database is not ready yet; try again shortly")
		}
		return next(c)
	}
}
