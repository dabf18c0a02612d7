// Package gateway is a sandbox card processor: its own process and ledger, idempotency keys, and
// payment tokens that misbehave on purpose.
package gateway

import (
	"cmp"
	"context"
	"database/sql"
	"math/rand/v2"
	"net/http"
	"time"
	"uuid"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"orderflow/services/billing"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/postgres"
	"orderflow/shared/runner"
	"orderflow/shared/service"
	"orderflow/shared/telemetry"
	"orderflow/shared/work"
)

const slowCharge = 2 * time.Second

// Config is how the gateway is deployed.
type Config struct {
	HTTP        httpapi.Config
	DatabaseURL string
	// Delay is added to every call, and the share Failures of them is answered with 503.
	Delay    time.Duration
	Failures float64
}

type gateway struct {
	Config
	db    *sql.DB
	store service.Store
}

// Run serves the gateway until ctx ends.
func Run(ctx context.Context, config Config) error {
	db, err := postgres.Open(config.DatabaseURL)
	if err != nil {
		return err
	}
	defer db.Close()
	var tables work.Tables
	batcher := postgres.NewBatcher(postgres.MaxBatch, func(batch []*work.Work) error {
		committing := context.Background() // a shutdown lets the open requests finish
		return postgres.InTx(committing, db, func(tx *sql.Tx) error { return tables.Run(committing, tx, batch...) })
	})
	g := &gateway{config, db, service.Store{Querier: db, Commit: batcher.Do}}

	server := httpapi.New(config.HTTP)
	server.Use(telemetry.HTTP)
	server.Probes(g.readyz, promhttp.Handler())
	server.POST("/charges", g.serve(Charging, true), server.Admin)
	server.POST("/authorizations", g.serve(Authorizing, true), server.Admin)
	server.POST("/captures", g.serve(Capturing, false), server.Admin)
	server.POST("/reversals", g.serve(Reversing, false), server.Admin)
	server.GET("/charges", g.listCharges, server.Admin)
	server.POST("/refunds/repair", g.repair, server.Admin)

	// Until it has a ledger it does not listen, so that billing sees an outage and not an answer.
	migrate := func(ctx context.Context) error { return postgres.Migrate(ctx, config.DatabaseURL, Schema) }
	if err := runner.AwaitDatabase(ctx, migrate); err != nil {
		return err
	}
	return server.Run(ctx)
}

func (g *gateway) readyz(c echo.Context) error {
	writable, trouble := runner.Writable(g.db, "ledger")
	return runner.Readiness{Ready: writable, Database: writable, Trouble: trouble}.Answer(c)
}

// serve answers one operation. One that opens a payment needs an idempotency key.
func (g *gateway) serve(operation Operation, opens bool) echo.HandlerFunc {
	return func(c echo.Context) error {
		charge, badBody := httpapi.Body[billing.Charge](c)
		key, badKey := httpapi.IdempotencyKey(c)
		if opens && key == "" {
			badKey = events.Invalid("Idempotency-Key", "is required")
		}
		if err := cmp.Or(badBody, badKey, events.About{OrderID: charge.OrderID}.Validate(),
			events.CheckRange("amount_cents", charge.AmountCents, 0, events.MaxTotalCents)); err != nil {
			return err
		}
		charge.PaymentToken = httpapi.Fold(charge.PaymentToken)
		if charge.PaymentToken == TokenSlow {
			time.Sleep(slowCharge)
		}
		time.Sleep(g.Delay)
		if rand.Float64() < g.Failures {
			return httpapi.Refuse(http.StatusServiceUnavailable, "the card network is busy")
		}
		reply, err := operation.Do(context.Background(), g.store, Call{charge, key, time.Now()})
		switch {
		case err != nil || reply.Lost: // without its ledger the gateway has no answer about this order: it is down
			connection, _, err := c.Response().Hijack()
			if err != nil {
				return err
			}
			return connection.Close()
		case reply.FailsWith != 0:
			return httpapi.Refuse(reply.FailsWith, "%s", reply.Because)
		}
		return c.JSON(http.StatusOK, reply.Answer)
	}
}

func (g *gateway) listCharges(c echo.Context) error {
	from, to := uuid.Nil().String(), uuid.Max().String()
	if text := c.QueryParam("order_id"); text != "" {
		id, err := httpapi.UUID[events.OrderID]("order_id", text)
		if err != nil {
			return err
		}
		from, to = string(id), string(id)
	}
	moved, err := movements(c.Request().Context(), g.db, from, to)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, moved)
}

// Repaired is the answer of POST /refunds/repair.
type Repaired struct {
	Charges int64 `json:"repaired"`
}

func (g *gateway) repair(c echo.Context) error {
	repaired, err := repair(c.Request().Context(), g.db)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, Repaired{repaired})
}
