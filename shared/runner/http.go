package runner

import (
	"context"
	"database/sql"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"orderflow/shared/httpapi"
	"orderflow/shared/reconnect"
	"orderflow/shared/telemetry"
)

// Readiness is the answer of /readyz.
type Readiness struct {
	Ready     bool `json:"ready"`
	Database  bool `json:"database"`
	Connected bool `json:"connected"`
	// InFlight counts messages that have left the queue and are not settled yet.
	InFlight int64 `json:"in_flight"`
}

// Probe asks the /readyz of the process at url.
func Probe(ctx context.Context, url string) (Readiness, error) {
	request := httpapi.Request{Method: http.MethodGet, Path: "/readyz"}
	return httpapi.Call[Readiness](ctx, httpapi.Client{URL: url}, request)
}

func (p *process) server() *httpapi.Server {
	server := httpapi.New(p.HTTP)
	server.Use(telemetry.HTTP, p.afterMigration)
	server.Probes(p.readyz, p.observer.Metrics())
	if p.Role != RoleForwarder && p.service.Routes != nil {
		p.service.Routes(server, p.store)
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

// readyz answers 200 when the process can do its job. One that takes requests needs only its
// database for that: a load balancer must keep sending orders while the broker is down.
func (p *process) readyz(c echo.Context) error {
	state := Readiness{
		Database:  p.migrated.Load() && Answers(p.store.DB),
		Connected: p.migrated.Load() && p.Transport.Connected(),
		InFlight:  p.inFlight.Load(),
	}
	takesRequests := p.Role != RoleForwarder && len(p.service.Triggers) > 0
	state.Ready = state.Database && (state.Connected || takesRequests)
	if !state.Ready {
		return c.JSON(http.StatusServiceUnavailable, state)
	}
	return c.JSON(http.StatusOK, state)
}

// Answers says whether a database answers within a probe's patience.
func Answers(db *sql.DB) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	answered, _ := reconnect.Ask(ctx, func(context.Context) (bool, error) { return db.Ping() == nil, nil })()
	return answered
}
