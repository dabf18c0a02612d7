// Package peers runs orderflow's own HTTP API, rules and gateway call on other machinery.
// Each peer is one process, which spares it the switching that orderflow's four pay for.
package peers

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"orderflow/internal/serve"
	"orderflow/internal/shop/saga"
	"orderflow/internal/shop/standin"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
	"orderflow/shared/service"
	"orderflow/shared/work"
)

type shop struct {
	standin.Shop
	databases map[string]*sql.DB
	// commit is how the peer commits a service's work. It returns the messages that are the caller's to pass on.
	commit func(ctx context.Context, service string, w *work.Work) ([]standin.Message, error)
	// peek is how billing looks at its rows before a call. No other service makes one.
	peek work.Peek
	// placed, if set, gets an order's first message after it has committed and before it is answered.
	placed func(standin.Message) error
}

// Run serves a peer in place of the four services of the stack in dir, until ctx ends.
// concurrency is its consumers on each queue, or its orders in progress.
func Run(ctx context.Context, name, dir string, concurrency int) error {
	serve.TuneCollector()
	stack, err := standin.Open(dir)
	if err != nil {
		return err
	}
	if name == "orderflow-plain" {
		return onPlainHandlers(ctx, stack)
	}
	open := postgres.Open // prepared statements, as orderflow has
	if name == "stock" {
		open = postgres.OpenPlain
	}
	s := &shop{Shop: stack}
	s.commit = s.commitAlone
	s.databases, err = s.Databases(ctx, open)
	if err != nil {
		return err
	}
	for _, db := range s.databases {
		db.SetMaxOpenConns(min(max(concurrency, 16), 64))
		db.SetMaxIdleConns(min(max(concurrency, 16), 64))
	}
	s.peek = standin.Tables.PeekAlone(s.databases["billing"])
	switch name {
	case "stock", "tuned":
		err = s.onWatermill(ctx, name == "tuned", concurrency)
	case "dbos":
		err = s.onDBOS(ctx, concurrency)
	case "floor":
		s.inBatches()
		fallthrough
	case "unbatched":
		s.onNothing(ctx, concurrency)
	default:
		err = fmt.Errorf("no peer is named %q", name)
	}
	if err != nil {
		return err
	}
	return s.TakeOrders(ctx, listenOf(stack, saga.Front),
		standin.Store(s.databases[saga.Front], s.place))
}

func listenOf(stack standin.Shop, name string) string {
	return strings.TrimPrefix(stack.Parts[name].URLs[0], "http://")
}

func (s *shop) place(ctx context.Context, w *work.Work) error {
	emitted, err := s.commit(ctx, saga.Front, w)
	if err != nil || s.placed == nil || len(emitted) == 0 {
		return err
	}
	return s.placed(emitted[0])
}

// commitAlone needs no BEGIN or COMMIT where one statement does the work.
func (s *shop) commitAlone(ctx context.Context, name string, w *work.Work) ([]standin.Message, error) {
	done, err := inOneStatement(ctx, s.databases[name], w)
	if err == nil && !done {
		err = postgres.InTx(ctx, s.databases[name], func(tx *sql.Tx) error { return standin.Tables.Run(ctx, tx, w) })
	}
	return standin.Emitted(name, w), err
}

// handle runs a service's handler for a message until it succeeds.
func (s *shop) handle(ctx context.Context, svc service.Service, body []byte) (emitted []standin.Message, _ error) {
	try := func() error {
		w, err := standin.Prepare(context.Background(), s.peek, svc, body)
		if err == nil {
			emitted, err = s.commit(context.Background(), svc.Name, w)
		}
		return err
	}
	if try() == nil {
		return emitted, nil
	}
	err := reconnect.Until(ctx, "run a handler of "+svc.Name, try)
	return emitted, err
}
