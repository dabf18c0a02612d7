// Package load places orders over HTTP, and measures how fast they finish.
package load

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/lib/pq"
	"golang.org/x/sync/errgroup"

	"orderflow/internal/gateway"
	"orderflow/internal/inspect/client"
	"orderflow/internal/saga"
	"orderflow/services/orders"
	"orderflow/shared/reconnect"
)

const (
	saturatingClients = 128
	pacedClients      = 512
	// A run gives up when nothing has happened for this long.
	patience = time.Minute
)

// Plan is a load to apply.
type Plan struct {
	Orders int
	// Rate is in orders a second. With 0, 128 clients each send as soon as they have an answer.
	Rate float64
	// Request makes the i-th order. The default alternates a book and a mug.
	Request func(i int) orders.Request
	// Progress, if set, hears how many orders have finished.
	Progress func(done int)
}

// Sent is the orders that a Plan placed.
type Sent struct {
	IDs      pq.StringArray
	Began    time.Time
	intended []time.Time
}

// batch tells one load's orders from all others: their idempotency keys begin with its name.
type batch struct {
	name   string
	placed atomic.Int64
}

// Run applies a load, and waits until its orders have finished.
func Run(ctx context.Context, system *client.System, plan Plan) (Result, error) {
	if err := system.NeedSaga(); err != nil {
		return Result{}, err
	}
	var sent Sent
	b := &batch{name: rand.Text()}
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() (err error) {
		sent, err = send(ctx, system, plan, b)
		return err
	})
	both.Go(func() error { return await(ctx, system, plan, b) })
	if err := both.Wait(); err != nil {
		return Result{}, err
	}
	return sent.Measure(context.WithoutCancel(ctx), system)
}

// Send places a load's orders, and does not wait for them.
func Send(ctx context.Context, system *client.System, plan Plan) (Sent, error) {
	return send(ctx, system, plan, &batch{name: rand.Text()})
}

func send(ctx context.Context, system *client.System, plan Plan, b *batch) (Sent, error) {
	sent := Sent{
		IDs:      make(pq.StringArray, plan.Orders),
		Began:    time.Now(),
		intended: make([]time.Time, plan.Orders),
	}
	if plan.Request == nil {
		plan.Request = func(i int) orders.Request {
			return saga.Request(gateway.TokenOK, []string{"book", "mug"}[i%2])
		}
	}
	count := saturatingClients
	if plan.Rate > 0 {
		count = pacedClients
	}
	next := make(chan int)
	clients, ctx := errgroup.WithContext(ctx)
	for range min(count, plan.Orders) {
		clients.Go(func() error {
			for i := range next {
				if plan.Rate == 0 {
					sent.intended[i] = time.Now()
				}
				id, err := Insist(ctx, system, plan.Request(i), b.name+strconv.Itoa(i))
				if err != nil {
					return err
				}
				sent.IDs[i] = string(id)
				b.placed.Add(1)
			}
			return nil
		})
	}
	for i := 0; i < plan.Orders && ctx.Err() == nil; i++ {
		if plan.Rate > 0 {
			sent.intended[i] = sent.Began.Add(time.Duration(float64(i) / plan.Rate * float64(time.Second)))
			reconnect.Pause(ctx, time.Until(sent.intended[i]))
		}
		select {
		case next <- i:
		case <-ctx.Done():
		}
	}
	close(next)
	interrupted := ctx.Err()
	if err := clients.Wait(); err != nil {
		return sent, err
	}
	return sent, interrupted
}

// await counts rarely, since counting competes with the work. Times come from the rows afterwards.
func await(ctx context.Context, system *client.System, plan Plan, b *batch) error {
	moved, done := time.Now(), 0
	pause := 250 * time.Millisecond
	for reconnect.Pause(ctx, pause) {
		accepted, unfinished := int(b.placed.Load()), 0
		if accepted < plan.Orders && plan.Progress == nil {
			moved = time.Now()
			continue
		}
		if err := Persist(ctx, func() error {
			counted, err := saga.CountUnfinished(ctx, system.DB(saga.Front), b.name)
			unfinished = counted.Count
			return err
		}); err != nil {
			return err
		}
		if accepted-unfinished > done || unfinished == 0 {
			moved, done = time.Now(), max(accepted-unfinished, 0)
		}
		if plan.Progress != nil {
			plan.Progress(done)
		}
		if done >= plan.Orders {
			return nil
		}
		if time.Since(moved) > patience {
			return fmt.Errorf("no order has finished for %s, and %d are waiting; `orderflow status` shows where",
				patience, unfinished)
		}
		pause = time.Second
		if unfinished < 1000 {
			pause = 100 * time.Millisecond
		}
	}
	return ctx.Err()
}
