package compare

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"orderflow/internal/experiment/load"
	"orderflow/internal/experiment/stories"
	"orderflow/internal/gateway"
	"orderflow/internal/inspect/client"
	"orderflow/internal/stack"
	"orderflow/internal/styles"
	"orderflow/services/orders"
	"orderflow/shared/reconnect"
)

const outageOrders = 5

// Outage is what happened to a few orders while one service was down.
type Outage struct {
	Down      string   `json:"down"`
	CarriesOn []string `json:"carries_on"`
	Stalls    []string `json:"stalls"`
	// RecoverySeconds runs from starting the service until nothing of those orders is left to do.
	RecoverySeconds float64 `json:"recovery_seconds"`
}

// stages are the things that an order needs, each with the query that says whether all the orders have it.
var stages = []struct{ name, service, reached string }{
	{"charging", "billing", `SELECT count(*) = $2 FROM payments WHERE order_id = ANY ($1)`},
	{"shipping", "fulfillment", `SELECT count(*) = $2 FROM decisions WHERE order_id = ANY ($1)`},
	{"final status", "orders", `SELECT count(finished_at) = $2 FROM orders WHERE id = ANY ($1)`},
	{"e-mail", "notifications", `SELECT count(DISTINCT order_id) = $2 FROM emails WHERE order_id = ANY ($1)`},
}

func measureOutage(ctx context.Context, local *stack.Stack, system *client.System, down string) (Outage, error) {
	outage := Outage{Down: down, CarriesOn: []string{}, Stalls: []string{}}
	note := func(what string, carriesOn bool) {
		if carriesOn {
			outage.CarriesOn = append(outage.CarriesOn, what)
		} else {
			outage.Stalls = append(outage.Stalls, what)
		}
	}
	part := local.Parts(down, system.Style)[0]
	token, watch := gateway.TokenOK, time.Second
	if system.Style == styles.Temporal {
		watch *= 3
	}
	if down == "orders" { // it can take none once it is down, so it dies with slow ones under way
		token, watch = gateway.TokenSlow, watch+2*time.Second
	} else {
		part.Stop()
	}
	request := func(int) orders.Request { return stories.Request(token, "book") }
	sent, err := load.Send(ctx, system, load.Plan{Orders: outageOrders, Request: request})
	if err != nil {
		return outage, err
	}
	reconnect.Pause(ctx, 200*time.Millisecond)
	part.Stop()
	_, refused := system.Place(ctx, stories.Ships.Request, rand.Text())
	note("taking orders", refused == nil)

	reconnect.Pause(ctx, watch)
	for _, stage := range stages {
		var all bool
		err := system.DB(stage.service).QueryRowContext(ctx, stage.reached, sent.IDs, outageOrders).Scan(&all)
		if err != nil {
			return outage, err
		}
		note(stage.name, all)
	}

	began := time.Now()
	part.Launch()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for _, stage := range stages {
		err := client.Until(ctx, system.DB(stage.service), 10*time.Millisecond, stage.reached, sent.IDs, outageOrders)
		if err != nil {
			return outage, err
		}
	}
	outage.RecoverySeconds = time.Since(began).Seconds()
	return outage, part.Start(ctx)
}

func list(items []string) string {
	if len(items) == 0 {
		return "nothing"
	}
	return strings.Join(items, ", ")
}
