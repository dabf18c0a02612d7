package lab

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lib/pq"

	"orderflow/internal/shop/saga"
	"orderflow/internal/shop/standin"
	"orderflow/shared/events"
	"orderflow/shared/postgres"
	"orderflow/shared/work"
)

// coordinator runs all of an order's steps in one transaction over four databases.
//
// Its log has a row for each order under way, which says whether the decision is to commit. With
// no decision, recovery aborts. The gateway cannot prepare, so an abort has to reverse the charge:
// even here, what leaves the databases needs a compensation.
type coordinator struct {
	*process
	log       *sql.DB
	databases map[string]*sql.DB
	slots     chan struct{}
}

func coordinate(ctx context.Context, p *process) (err error) {
	c := &coordinator{process: p, slots: make(chan struct{}, postgres.PoolSize)}
	if c.databases, err = p.Databases(ctx, postgres.OpenPlain); err != nil {
		return err
	}
	if c.log, err = postgres.OpenPlain(p.Parts["orders"].DatabaseURL); err != nil {
		return err
	}
	if _, err := c.log.ExecContext(ctx, `
		CREATE TABLE IF NOT EXISTS decision_log (
			order_id    uuid PRIMARY KEY,
			coordinator int NOT NULL,
			commit      boolean NOT NULL DEFAULT false
		)`); err != nil {
		return err
	}
	inDoubt, err := postgres.All(ctx, c.log, postgres.Column[events.OrderID],
		`SELECT order_id FROM decision_log WHERE coordinator = $1`, p.replica)
	for _, order := range inDoubt {
		err = errors.Join(err, c.resolve(ctx, order))
	}
	if err != nil {
		return err
	}
	return p.TakeOrders(ctx, p.listen, standin.Store(c.databases[saga.Front], c.transact))
}

func (c *coordinator) transact(ctx context.Context, place *work.Work) error {
	c.slots <- struct{}{}
	defer func() { <-c.slots }()
	branches := map[string]*sql.Conn{}
	release := func() {
		for name, conn := range branches {
			_, _ = conn.ExecContext(ctx, `ROLLBACK`) // does nothing to a branch that is prepared
			_ = conn.Close()
			delete(branches, name)
		}
	}
	defer release()
	for name, db := range c.databases {
		conn, err := db.Conn(ctx)
		if err != nil {
			return err
		}
		branches[name] = conn
		if _, err := conn.ExecContext(ctx, `BEGIN`); err != nil {
			return err
		}
	}
	if err := standin.Tables.Run(ctx, branches[saga.Front], place); err != nil || len(place.Outcome.Emitted) == 0 {
		return err
	}
	order := events.OrderID(place.Input.Subject())
	_, err := c.log.ExecContext(ctx,
		`INSERT INTO decision_log (order_id, coordinator) VALUES ($1, $2)`, order, c.replica)
	if err != nil {
		return err
	}

	err = c.follow(ctx, branches, standin.Emitted(saga.Front, place))
	for name, conn := range branches { // phase one
		if err == nil {
			_, err = conn.ExecContext(ctx, `PREPARE TRANSACTION `+pq.QuoteLiteral(branchID(order, name)))
		}
	}
	release()
	if err == nil { // the point of no return
		_, err = c.log.ExecContext(ctx, `UPDATE decision_log SET commit = true WHERE order_id = $1`, order)
	}
	return errors.Join(err, c.resolve(ctx, order))
}

// follow runs every handler that the events lead to, each on its service's branch.
func (c *coordinator) follow(ctx context.Context, branches map[string]*sql.Conn, pending []standin.Message) error {
	for ; len(pending) > 0; pending = pending[1:] {
		for _, svc := range c.Topology.Subscribers(pending[0].Type) {
			branch := branches[svc.Name]
			w, err := standin.Prepare(ctx, standin.Tables.PeekAlone(branch), svc, pending[0].Body)
			if err == nil {
				err = standin.Tables.Run(ctx, branch, w)
			}
			if err != nil {
				return err
			}
			pending = append(pending, standin.Emitted(svc.Name, w)...)
		}
	}
	return nil
}

// resolve is phase two, and recovery: it does what the log says to each branch that is prepared.
func (c *coordinator) resolve(ctx context.Context, order events.OrderID) error {
	var commit bool
	decision := c.log.QueryRowContext(ctx, `SELECT commit FROM decision_log WHERE order_id = $1 FOR UPDATE`, order)
	if err := decision.Scan(&commit); err != nil {
		return err
	}
	verb := "COMMIT"
	if !commit {
		verb = "ROLLBACK"
		if _, err := c.Gateway.Reverse(ctx, "reverse:"+string(order), order); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.databases)) {
		_, err := c.databases[name].ExecContext(ctx, verb+` PREPARED `+pq.QuoteLiteral(branchID(order, name)))
		if err != nil && !notPrepared(err) {
			return err
		}
	}
	_, err := c.log.ExecContext(ctx, `DELETE FROM decision_log WHERE order_id = $1`, order)
	return err
}

// notPrepared says that a branch was never prepared, or has been resolved already.
func notPrepared(err error) bool { return postgres.Is(err, "undefined_object") }

func branchID(order events.OrderID, service string) string {
	return fmt.Sprintf("%s %s", order, service)
}
