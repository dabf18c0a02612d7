// Package peers runs orderflow's own HTTP API, rules and gateway call on other machinery.
// Each peer is one process, which spares it the switching that orderflow's four pay for.
package peers

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"orderflow/internal/experiment/standin"
	"orderflow/internal/saga"
	"orderflow/internal/stack/serve"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
	"orderflow/shared/service"
)

type shop struct {
	standin.Shop
	databases map[string]*sql.DB
	// commit is how the peer commits a service's work. It returns the messages that are the caller's to pass on.
	commit func(ctx context.Context, service string, work *service.Work) ([]standin.Message, error)
	// peek replaces the look before a call, if set.
	peek func(context.Context, *service.Rules, service.Input) (service.State, error)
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
	switch name {
	case "stock", "tuned":
		err = s.onWatermill(ctx, name == "tuned", concurrency)
	case "dbos":
		err = s.onDBOS(ctx, concurrency)
	case "floor":
		s.inGroups()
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
		standin.Store{Querier: s.databases[saga.Front], Commits: s.place})
}

func listenOf(stack standin.Shop, name string) string {
	return strings.TrimPrefix(stack.Parts[name].URLs[0], "http://")
}

func (s *shop) place(ctx context.Context, work *service.Work) error {
	emitted, err := s.commit(ctx, saga.Front, work)
	if err != nil || s.placed == nil || len(emitted) == 0 {
		return err
	}
	return s.placed(emitted[0])
}

// commitAlone needs no BEGIN or COMMIT where one statement does the work.
func (s *shop) commitAlone(ctx context.Context, name string, work *service.Work) ([]standin.Message, error) {
	done, err := inOneStatement(ctx, s.databases[name], work)
	if err == nil && !done {
		err = postgres.InTx(ctx, s.databases[name], func(tx *sql.Tx) error { return service.Run(ctx, tx, work) })
	}
	return standin.Emitted(name, work), err
}

// peeking is a store with the shop's own look before a call.
type peeking struct {
	standin.Store
	shop *shop
}

func (p peeking) Peek(ctx context.Context, rules *service.Rules, input service.Input) (service.State, error) {
	if p.shop.peek != nil {
		return p.shop.peek(ctx, rules, input)
	}
	return p.Store.Peek(ctx, rules, input)
}

// handle runs a service's handler for a message until it succeeds.
func (s *shop) handle(ctx context.Context, svc service.Service, body []byte) (emitted []standin.Message, _ error) {
	store := peeking{standin.Store{Querier: s.databases[svc.Name]}, s}
	try := func() error {
		work, err := standin.Prepare(context.Background(), store, svc, body)
		if err == nil {
			emitted, err = s.commit(context.Background(), svc.Name, work)
		}
		return err
	}
	if try() == nil {
		return emitted, nil
	}
	err := reconnect.Until(ctx, "run a handler of "+svc.Name, try)
	return emitted, err
}
