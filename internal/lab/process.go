package lab

import (
	"context"
	"database/sql"
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"orderflow/internal/manifest"
	"orderflow/internal/styles"
	"orderflow/services/billing"
	"orderflow/shared/broker"
	"orderflow/shared/httpapi"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

// process is what a variant's process works with.
type process struct {
	parts    map[string]manifest.Part
	http     httpapi.Config
	replica  int
	gateway  billing.Gateway
	topology service.Topology
	broker   *broker.Broker
}

// Serve runs the experiment's unsafe variant in the lab's stack in dir. It refuses any other stack.
func (e Experiment) Serve(ctx context.Context, dir, listen string, replica int) error {
	m, err := manifest.Read(dir)
	if err != nil {
		return err
	}
	if m.Namespace != variantNamespace {
		return errors.New("this code loses orders on purpose, and runs only under `orderflow lab`")
	}
	p := &process{parts: m.Styles[styles.Choreography], http: httpapi.Config{Listen: listen}, replica: replica}
	p.gateway = billing.HTTPGateway{URL: p.parts[manifest.Gateway].URLs[0]}
	p.topology = styles.Choreography.Topology(m.Namespace, styles.Dependencies{Gateway: p.gateway, OrderDeadline: time.Hour})
	if p.broker, err = broker.New(m.AMQPURLs, p.topology); err != nil {
		return err
	}
	return e.serve(ctx, p)
}

// takeOrders serves the real orders API on another way of committing.
func (p *process) takeOrders(ctx context.Context, db *sql.DB, transact func(context.Context, service.Step) error) error {
	server := httpapi.New(p.http)
	server.GET("/readyz", func(c echo.Context) error { return c.JSON(http.StatusOK, runner.Readiness{Ready: true}) })
	p.topology.Services[0].Routes(server, store{db, transact})
	return server.Run(ctx)
}

type store struct {
	*sql.DB
	transact func(context.Context, service.Step) error
}

func (s store) Transact(ctx context.Context, step service.Step) error {
	return s.transact(context.WithoutCancel(ctx), step)
}
