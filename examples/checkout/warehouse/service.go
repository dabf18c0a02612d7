// Package warehouse asks a warehouse to pack an order, and waits for its answer: an HTTP callback, hours
// later perhaps. It decides once between packed and stopped.
package warehouse

import (
	"context"
	"embed"
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/errgroup"

	"orderflow/examples/checkout/contract"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

//go:embed migrations
var migrations embed.FS

// Config is how long the warehouse may take, and how its sandbox behaves.
type Config struct {
	Timeout time.Duration
	// The sandbox calls this service back, at Callback, after Delay.
	Delay    time.Duration
	Callback httpapi.Client
}

// The requests.
var (
	Answer  = service.When("POST /parcels/{id}/packed", contract.ParcelPacked{}).Rule((*Floor).packed)
	TimeOut = service.When("the timeout", contract.PackingStopped{}).Rule((*Floor).timeOut)
)

// Steps returns the two steps.
func Steps(config Config) (ask, stop service.Handler) {
	return service.Rule("pack", pack(config.Timeout)),
		service.Rule("stop", (*Floor).stop, contract.PackingStopped{}, contract.ParcelPacked{})
}

// Service declares the warehouse's service, with its steps as a style begins them. Unless the style has
// timers of its own, a sweep times parcels out.
func Service(config Config, sweeps bool, handlers ...service.Handler) service.Service {
	s := service.Service{
		Name: "warehouse", Purpose: "has parcels packed, or gives up", Migrations: migrations, Handlers: handlers,
		Triggers: []service.Trigger{Answer.Trigger},
		Routes:   routes,
		Jobs:     []service.Job{{Name: "play the sandbox warehouse", Every: time.Millisecond, Run: config.playSandbox}},
	}
	if sweeps {
		s.Triggers = append(s.Triggers, TimeOut.Trigger)
		s.Jobs = append(s.Jobs, service.Job{Name: "time parcels out", Every: time.Second, Run: sweep})
	}
	return s
}

func routes(server *httpapi.Server, store service.Store) {
	server.POST("/parcels/:id/packed", func(c echo.Context) error {
		id, err := httpapi.UUID[events.OrderID]("id", httpapi.Param(c, "id"))
		if err != nil {
			return err
		}
		about := events.About{OrderID: id}
		status, err := Answer.Do(c.Request().Context(), store, about)
		if err == nil && status == Stopped {
			err = httpapi.Refuse(http.StatusConflict, "packing order %s was stopped: unpack it", id)
		}
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, about)
	}, server.Admin)
}

func sweep(ctx context.Context, store service.Store) error {
	timeOut := func(id events.OrderID) error {
		_, err := TimeOut.Do(ctx, store, events.About{OrderID: id})
		return err
	}
	return forEach(ctx, store, timeOut, `
		SELECT order_id FROM parcels
		WHERE status = 'awaited' AND asked_at AT TIME ZONE 'UTC' + patience <= now() AT TIME ZONE 'UTC' LIMIT $1`)
}

// forEach does something to the orders that a query finds, a batch at a time, until it finds no more.
func forEach(ctx context.Context, db service.Querier, do func(events.OrderID) error, query string, args ...any) error {
	const batch = 200
	for {
		ids, err := postgres.All(ctx, db, postgres.Column[events.OrderID], query, append([]any{batch}, args...)...)
		var together errgroup.Group
		for _, id := range ids {
			together.Go(func() error { return do(id) })
		}
		if err := errors.Join(err, together.Wait()); err != nil || len(ids) < batch {
			return err
		}
	}
}
