package peers

import (
	"context"
	"database/sql"
	"io"
	"log/slog"
	"slices"
	"strconv"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"orderflow/internal/shop/standin"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
	"orderflow/shared/work"
)

type message = standin.Message

// sequence calls, one after another, every handler that an order's first event leads to. E-mails
// go last, so that they add nothing to the order's latency.
func (s *shop) sequence(created message, call func(service.Service, message) ([]message, error)) error {
	var mail []func() error
	for pending := []message{created}; len(pending) > 0; pending = pending[1:] {
		msg := pending[0]
		for _, svc := range s.Topology.Subscribers(msg.Type) {
			run := func() error {
				emitted, err := call(svc, msg)
				pending = slices.Concat(pending, emitted)
				return err
			}
			if svc.Name == "notifications" {
				mail = append(mail, run)
			} else if err := run(); err != nil {
				return err
			}
		}
	}
	for _, send := range mail {
		if err := send(); err != nil {
			return err
		}
	}
	return nil
}

// inBatches commits as orderflow does, with our tables and our batches, but with no inbox, outbox or journal.
func (s *shop) inBatches() {
	batchers := map[string]*postgres.Batcher[*work.Work]{}
	for name, db := range s.databases {
		batchers[name] = postgres.NewBatcher(postgres.MaxBatch, func(batch []*work.Work) error {
			ctx := context.Background()
			return postgres.InTx(ctx, db, func(tx *sql.Tx) error { return standin.Tables.Run(ctx, tx, batch...) })
		})
	}
	s.commit = func(ctx context.Context, name string, w *work.Work) ([]message, error) {
		err := batchers[name].Do(ctx, w)
		return standin.Emitted(name, w), err
	}
	s.peek = standin.Tables.PeekInBatches(s.databases["billing"], postgres.MaxBatch)
}

// onNothing runs the steps with no messaging. A crash would lose the order.
func (s *shop) onNothing(ctx context.Context, concurrency int) {
	slots := make(chan struct{}, concurrency)
	s.placed = func(created message) error {
		slots <- struct{}{}
		go func() {
			defer func() { <-slots }()
			call := func(svc service.Service, msg message) ([]message, error) {
				return s.handle(ctx, svc, msg.Body)
			}
			if err := s.sequence(created, call); err != nil {
				slog.Error("an order failed", "error", err)
			}
		}()
		return nil
	}
}

// onDBOS makes each business step a step of a workflow, which is recorded before the order is
// answered. The steps' own keys make them safe to repeat, so there is no inbox to pay for.
func (s *shop) onDBOS(ctx context.Context, concurrency int) error {
	engine, err := dbos.NewContext(context.Background(), dbos.Config{
		AppName:     "orders",
		DatabaseURL: s.Parts["orders"].DatabaseURL + "&pool_max_conns=" + strconv.Itoa(concurrency+4),
		Logger:      slog.New(slog.NewTextHandler(io.Discard, nil)),
	})
	if err != nil {
		return err
	}
	slots := make(chan struct{}, concurrency)
	saga := func(workflow dbos.Context, created message) (bool, error) {
		defer func() { <-slots }()
		return true, s.sequence(created, func(svc service.Service, msg message) ([]message, error) {
			step := func(context.Context) ([]message, error) { return s.handle(ctx, svc, msg.Body) }
			return dbos.RunAsStep(workflow, step, dbos.WithStepName(svc.Name+" "+msg.Type))
		})
	}
	dbos.RegisterWorkflow(engine, saga)
	s.placed = func(created message) error {
		slots <- struct{}{}
		_, err := dbos.RunWorkflow(engine, saga, created, dbos.WithWorkflowID(created.ID))
		return err
	}
	return dbos.Launch(engine)
}
