package runner

import (
	"context"
	"database/sql"
	"time"

	"orderflow/shared/events"
	"orderflow/shared/inbox"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
	"orderflow/shared/telemetry"
)

// requestTimeout is how long a request or a job waits for its commit.
const requestTimeout = 4 * time.Second

// store commits a service's steps: inbox rows, business rows and outbox rows in one transaction.
type store struct {
	*sql.DB
	name         string
	triggerEmits []events.Event
	outbox       *outbox.Outbox
	observer     *telemetry.Observer
	groups       *postgres.GroupCommit[*work]
	statements   *postgres.GroupCommit[*postgres.Statement]
}

func newStore(svc service.Service, box *outbox.Outbox, observer *telemetry.Observer) *store {
	s := &store{DB: box.DB, name: svc.Name, outbox: box, observer: observer}
	for _, trigger := range svc.Triggers {
		s.triggerEmits = append(s.triggerEmits, trigger.Emits...)
	}
	s.groups = postgres.NewGroupCommit(box.DB, s.fill)
	s.statements = postgres.NewGroupCommit(box.DB, func(tx *sql.Tx, group []*postgres.Statement) error {
		return postgres.RunMerged(context.Background(), tx, group)
	})
	return s
}

// Merge implements postgres.Merger, for statements outside any step.
func (s *store) Merge(ctx context.Context, statement *postgres.Statement) error {
	// The statement writes to the caller's variables, so the caller must wait for it.
	return s.statements.Do(context.WithoutCancel(ctx), statement)
}

// Transact implements service.Store.
func (s *store) Transact(ctx context.Context, step service.Step) error {
	bounded, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.commit(&work{ctx: bounded, run: func(_ inbox.Claims, tx *service.Tx) error {
		return step(context.WithoutCancel(ctx), tx) // one caller hanging up must not abort its group
	}})
}

func (s *store) commit(w *work) error {
	if err := s.groups.Do(w.ctx, w); err != nil {
		return err
	}
	if len(w.tx.Emitted) > 0 {
		s.outbox.Wake()
	}
	s.observer.Committed(w.ctx, &w.tx, w.cause == nil)
	return nil
}
