package lab

import (
	"context"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"orderflow/internal/experiment/load"
	"orderflow/internal/inspect/client"
	"orderflow/internal/shop"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack/manifest"
	"orderflow/services/orders"
	"orderflow/shared/reconnect"
)

const (
	doomed    = "13 Unlucky St"
	batchSize = 10
)

func batch(address string) []orders.Request {
	request := saga.Ships.Request
	request.ShippingAddress = address
	return slices.Repeat([]orders.Request{request}, batchSize)
}

var ordinary = batch(saga.Ships.Request.ShippingAddress)

// connectionDies places orders with a trigger in the orders database that ends its own backend: a
// real crash, at an exact point, on every run.
func connectionDies(trigger string) func(context.Context, *bench) error {
	return func(ctx context.Context, b *bench) error {
		return b.each(func(s *side) error {
			if _, err := s.system.DB("orders").ExecContext(ctx, `
				CREATE SEQUENCE faults;
				CREATE FUNCTION die() RETURNS trigger LANGUAGE plpgsql
					AS 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(1); RETURN NEW; END';
				CREATE `+trigger+` EXECUTE FUNCTION die()`); err != nil {
				return err
			}
			// One after the other, or they could all share the transaction that dies.
			s.place(ctx, 0, ordinary...)
			s.place(ctx, 0, batch(doomed)...)
			return nil
		})
	}
}

func brokerHangs(killTaker bool) func(context.Context, *bench) error {
	return func(ctx context.Context, b *bench) error {
		if err := b.each(func(s *side) error {
			_, err := load.Run(ctx, s.takers[0].system, load.Plan{Runs: batchSize})
			return err
		}); err != nil {
			return err
		}
		broker := b.servers.Parts(manifest.Broker, "")[0]
		broker.Signal(syscall.SIGSTOP)
		var crash errgroup.Group
		crash.Go(func() error {
			reconnect.Pause(ctx, 2*time.Second)
			broker.Kill()
			return broker.Start(ctx)
		})
		crash.Go(func() error {
			return b.each(func(s *side) error {
				s.place(ctx, 0, ordinary...)
				if killTaker {
					s.takers[0].Kill()
				}
				return nil
			})
		})
		return crash.Wait()
	}
}

// takerDies measures both sides with no fault, then kills the first taker while it holds an order,
// and counts the second taker's orders that have not finished while the first is away.
func takerDies(ctx context.Context, b *bench) error {
	for _, s := range b.sides {
		rate, err := load.Run(ctx, s.takers[0].system, load.Plan{Runs: 300})
		s.OrdersPerSecond = &rate.PerSecond
		if err != nil {
			return err
		}
	}
	return b.each(func(s *side) error {
		db := s.system.DB("orders")
		count := func(query string) (n int, err error) {
			err = db.QueryRowContext(ctx, query).Scan(&n)
			return n, err
		}
		const finished = `SELECT count(finished_at) FROM orders`
		const prepared = `SELECT count(*) FROM pg_prepared_xacts`
		const held = `FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'`

		// The victim is held at its last write before the point of no return.
		lastWrite := `INSERT ON orders FOR EACH ROW WHEN (NEW.shipping_address = '` + doomed + `')`
		if s.isVariant {
			lastWrite = `UPDATE ON decision_log FOR EACH ROW WHEN (NEW.coordinator = 0)`
		}
		if _, err := db.ExecContext(ctx, `
			CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(60); RETURN NEW; END';
			CREATE TRIGGER fault BEFORE `+lastWrite+` EXECUTE FUNCTION hold()`); err != nil {
			return err
		}
		go shop.Own(s.takers[0].system).Place(ctx, batch(doomed)[0], "") //nolint:errcheck // it will get no answer
		if err := client.Until(ctx, db, 10*time.Millisecond, `SELECT count(*) > 0 `+held); err != nil {
			return err
		}
		s.takers[0].Kill()
		s.takers[0].Stop()
		if _, err := db.ExecContext(ctx, `SELECT pg_terminate_backend(pid) `+held); err != nil {
			return err
		}

		before, err := count(finished)
		if err != nil {
			return err
		}
		var outage errgroup.Group
		outage.Go(func() error { s.place(ctx, 1, ordinary...); return nil })
		outage.Go(func() error {
			reconnect.Pause(ctx, 3*time.Second)
			during, err := count(finished)
			s.Stalled = new(batchSize - (during - before))
			if err != nil {
				return err
			}
			return s.takers[0].Start(ctx)
		})
		if err := outage.Wait(); err != nil {
			return err
		}
		left := 0
		s.PreparedLeft = &left
		if s.isVariant { // the count is the server's, and the saga prepares none
			left, err = count(prepared)
		}
		return err
	})
}
