package main

import (
	"context"
	"database/sql"
	"os"
	"slices"
	"strconv"
	"time"

	"orderflow/internal/experiment/load"
	"orderflow/internal/inspect/audit"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/status"
	"orderflow/internal/shop"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack"
	"orderflow/internal/stack/supervise"
	"orderflow/kit"
	"orderflow/shared/reconnect"
)

const (
	pacedRate = 20
	warmUp    = 100
)

var (
	allParts    = saga.Short.Declared(kit.Choreography).Names()
	allServices = allParts[:len(allParts)-1]
)

// run is one contender's turn in one round.
type run struct {
	ordersPerSecond, onHotSKU float64
	paced                     load.Result
	cpu                       cpuTime
}

func (c contender) run(ctx context.Context, servers *stack.Stack, namespace string, orders, paced int) (run, error) {
	options := shop.Options{Executable: servers.Executable, PostgresURL: servers.PostgresURL, Settings: c.settings}
	options.Settings.Namespace, options.Settings.AMQPURL = namespace, servers.Settings.AMQPURL
	options.Workload = c.workload
	if c.isPeer() {
		options.Stopped = allServices
	}
	if c.settings.ReadsLog() {
		options.PostgresURL = "" // its wal_level would cost the others
	}
	var r run
	err := stack.With(ctx, options.Stack(), func(local *stack.Stack, reach *client.Stack) (err error) {
		system := reach.Systems[0]
		parts := slices.Concat(servers.Parts("", ""), local.Parts("", ""))
		if c.isPeer() {
			peer, err := c.startPeer(ctx, local, system)
			defer peer.Stop()
			if err != nil {
				return err
			}
			parts = append(parts, &stack.Part{Process: peer})
		}
		if c.slow {
			orders /= 5
		}
		if err := stockCatalogue(ctx, system); err != nil {
			return err
		}
		if _, err := c.saturate(ctx, system, warmUp, fromCatalogue); err != nil {
			return err
		}
		plan := load.Plan{Runs: paced, Rate: pacedRate, Scenario: shop.Placing(fromCatalogue)}
		r.paced, err = load.Run(ctx, system, plan)
		if err != nil {
			return err
		}
		before := cpuOf(parts)
		if r.ordersPerSecond, err = c.saturate(ctx, system, orders, fromCatalogue); err != nil {
			return err
		}
		r.cpu = cpuOf(parts).perOrderSince(before, orders)
		if r.onHotSKU, err = c.saturate(ctx, system, orders, hotSKU); err != nil {
			return err
		}
		report, err := audit.Await(ctx, reach.Systems, 10*time.Second, nil)
		if err != nil {
			return err
		}
		return report.Err()
	})
	return r, err
}

func (c contender) startPeer(
	ctx context.Context, local *stack.Stack, system *client.System,
) (*supervise.Process, error) {
	self, _ := os.Executable() // without it, Start says what is wrong
	args := []string{"peer", c.name, local.Dir, strconv.Itoa(c.concurrency)}
	peer := &supervise.Process{Spec: stack.Child(self, c.name, system.Parts["orders"].URLs[0], args)}
	return peer, peer.Start(ctx)
}

// saturate returns the orders a second, from the first request until every order has shipped, every
// e-mail is stored and every queue is empty.
func (c contender) saturate(ctx context.Context, system *client.System, orders int, w workload) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	sent, err := load.Send(ctx, system, load.Plan{Runs: orders, Scenario: shop.Placing(w)})
	if err != nil {
		return 0, err
	}
	const (
		unfinished = `SELECT count(*) FROM (SELECT FROM orders WHERE sweep_at IS NOT NULL LIMIT 500) some_of_them`
		unmailed   = `SELECT $1 - count(*) FROM emails WHERE order_id >= $2`
		// A message leaves its queue by committing an inbox row, so the rows stand for the peers'
		// queues too. orderflow's are also asked directly.
		unheard = `
			SELECT CASE WHEN count(*) > 0 THEN 2 * (SELECT count(*) FROM orders) - count(*) ELSE 0 END
			FROM inbox`
	)
	if err := awaitNone(ctx, system.DB("orders"), unfinished); err != nil {
		return 0, err
	}
	if err := awaitNone(ctx, system.DB("notifications"), unmailed, 2*orders, slices.Min(sent.IDs)); err != nil {
		return 0, err
	}
	if err := awaitNone(ctx, system.DB("orders"), unheard); err != nil {
		return 0, err
	}
	if !c.isPeer() {
		awaitIdle(ctx, system, 10*time.Millisecond)
	}
	return float64(orders) / time.Since(sent.Began).Seconds(), ctx.Err()
}

// awaitNone waits until a count of remaining work is zero. It asks less often while much remains.
func awaitNone(ctx context.Context, db *sql.DB, count string, args ...any) error {
	for {
		var remaining int
		if err := db.QueryRowContext(ctx, count, args...).Scan(&remaining); err != nil {
			return err
		}
		if remaining <= 0 {
			return nil
		}
		reconnect.Pause(ctx, time.Duration(10+remaining/5)*time.Millisecond)
	}
}

// awaitIdle waits until nothing is due anywhere, or ctx ends.
func awaitIdle(ctx context.Context, system *client.System, interval time.Duration) {
	for !status.ReadSystem(ctx, system).Idle() {
		if !reconnect.Pause(ctx, interval) {
			return
		}
	}
}
