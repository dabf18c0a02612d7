// Package gateway is a sandbox card processor: its own process and ledger, idempotency keys, and
// payment tokens that misbehave on purpose.
package gateway

import (
	"cmp"
	"context"
	"database/sql"
	"net/http"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"orderflow/services/billing"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/postgres"
	"orderflow/shared/runner"
	"orderflow/shared/telemetry"
)

const slowCharge = 2 * time.Second

// Config is how the gateway is deployed. Delay is added to every charge and reversal.
type Config struct {
	HTTP        httpapi.Config
	DatabaseURL string
	Delay       time.Duration
}

type gateway struct {
	db     *sql.DB
	ledger *postgres.GroupCommit[entry]
	delay  time.Duration
}

// Run serves the gateway until ctx ends.
func Run(ctx context.Context, config Config) error {
	db, err := postgres.Open(config.DatabaseURL)
	if err != nil {
		return err
	}
	defer db.Close()
	g := &gateway{db: db, ledger: postgres.NewGroupCommit(db, post), delay: config.Delay}

	server := httpapi.New(config.HTTP)
	server.Use(telemetry.HTTP)
	server.Probes(g.readyz, promhttp.Handler())
	server.POST("/charges", g.charge, server.Admin)
	server.POST("/reversals", g.reverse, server.Admin)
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
	if !runner.Answers(g.db) {
		return c.JSON(http.StatusServiceUnavailable, runner.Readiness{})
	}
	return c.JSON(http.StatusOK, runner.Readiness{Ready: true, Database: true})
}

func (g *gateway) charge(c echo.Context) error {
	charge, err := httpapi.Body[billing.Charge](c)
	key := c.Request().Header.Get("Idempotency-Key")
	if err := cmp.Or(err, events.CheckLine("Idempotency-Key", key, events.MaxTokenLength),
		events.CheckRange("amount_cents", charge.AmountCents, 0, events.MaxTotalCents)); err != nil {
		return err
	}
	charge.PaymentToken = httpapi.Fold(charge.PaymentToken)
	if charge.PaymentToken == TokenSlow {
		time.Sleep(slowCharge)
	}
	return g.answer(c, charge.OrderID, func(a *account) reply { return a.charge(key, charge) })
}

func (g *gateway) reverse(c echo.Context) error {
	order, err := httpapi.Body[events.About](c)
	if err != nil {
		return err
	}
	return g.answer(c, order.OrderID, (*account).reverse)
}

func (g *gateway) answer(c echo.Context, order events.OrderID, decide func(*account) reply) error {
	if err := (events.About{OrderID: order}).Validate(); err != nil {
		return err
	}
	time.Sleep(g.delay)
	var r reply
	err := g.ledger.Do(context.Background(), entry{order, func(a *account) { r = decide(a) }})
	if err != nil || r.lost {
		// Without its ledger the gateway has no answer about this order: it is down.
		connection, _, err := c.Response().Hijack()
		if err != nil {
			return err
		}
		return connection.Close()
	}
	if r.refusal != nil {
		return r.refusal
	}
	return c.JSON(http.StatusOK, r.Answer)
}

func (g *gateway) listCharges(c echo.Context) error {
	from, to := uuid.Nil.String(), uuid.Max.String()
	if text := c.QueryParam("order_id"); text != "" {
		id, err := httpapi.OrderID("order_id", text)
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
	repaired, err := repairRefunds(c.Request().Context(), g.db)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, Repaired{repaired})
}
