// Package gateway is a sandbox card processor: its own process and ledger, idempotency keys, and
// payment tokens that misbehave on purpose.
package gateway

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net/http"
	"time"
	"uuid"

	"github.com/labstack/echo/v4"

	"orderflow/services/billing"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/service"
)

const slowCharge = 2 * time.Second

// Name is the gateway's, as a fake.
const Name = "gateway"

// Config is how the gateway behaves.
type Config struct {
	Now func() time.Time
	// Delay is added to every call, and the share Failures of them is answered with 503.
	Delay    time.Duration
	Failures float64
}

type gateway struct {
	Config
	store service.Store
}

// Fake declares the gateway.
func Fake(config Config) service.Service {
	return service.Service{
		Name: Name, Migrations: migrations,
		Triggers: []service.Trigger{Charging.Trigger, Authorizing.Trigger, Capturing.Trigger, Reversing.Trigger},
		Routes: func(server *httpapi.Server, store service.Store) {
			g := &gateway{config, store}
			server.POST("/charges", g.serve(Charging, true), server.Admin)
			server.POST("/authorizations", g.serve(Authorizing, true), server.Admin)
			server.POST("/captures", g.serve(Capturing, false), server.Admin)
			server.POST("/reversals", g.serve(Reversing, false), server.Admin)
			server.GET("/charges", g.listCharges, server.Admin)
			server.POST("/refunds/repair", g.repair, server.Admin)
		},
	}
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
		reply, err := operation.Do(context.Background(), g.store, Call{charge, key, g.Now()})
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
	moved, err := movements(c.Request().Context(), g.store, from, to)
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
	repaired, err := repair(c.Request().Context(), g.store)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, Repaired{repaired})
}
