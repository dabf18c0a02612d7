package runner

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/lib/pq"

	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
	"orderflow/shared/table"
	"orderflow/shared/telemetry"
	"orderflow/shared/work"
)

// requestTimeout is how long a request waits for its rule to commit.
const requestTimeout = 4 * time.Second

// idleWarning is how long plain work may leave its transaction idle before the log names it.
const idleWarning = 2 * time.Second

// store decides which transaction a piece of work gets.
type store struct {
	// plain is the pool for plain work. Rules use the outbox's.
	plain    *sql.DB
	tables   *work.Tables
	peek     work.Peek
	service  service.Service
	outbox   *outbox.Outbox
	observer *telemetry.Observer
	// Rules share a transaction only with others that take the same struct of tables.
	batchers map[*table.Declaration]*postgres.Batcher[job]
	// requestRules are those of the service's Triggers, and requestEmits all that the Triggers may emit.
	requestRules []*work.Rule
	requestEmits []events.Event
}

// job is work on its way to a transaction.
type job struct {
	*work.Work
	ctx context.Context
	msg *message.Message // nil for a request
}

func newStore(svc service.Service, plain *sql.DB, box *outbox.Outbox, observer *telemetry.Observer, size int) *store {
	s := &store{
		plain: plain, tables: &work.Tables{}, service: svc, outbox: box, observer: observer,
		batchers: map[*table.Declaration]*postgres.Batcher[job]{},
	}
	s.peek = s.tables.PeekInBatches(box.DB, size)
	for _, tables := range svc.Tables() {
		s.batchers[tables] = postgres.NewBatcher(size, func(batch []job) error {
			return s.run(context.Background(), box.DB, batch)
		})
	}
	for _, trigger := range svc.Triggers {
		s.requestRules = append(s.requestRules, trigger.Work(nil).Rule)
		s.requestEmits = append(s.requestEmits, trigger.Emits...)
	}
	return s
}

// on returns the same store with another pool for plain work.
func (s store) on(plain *sql.DB) *store {
	s.plain = plain
	return &s
}

func (s *store) asStore() service.Store {
	return service.Store{Querier: s.plain, Commit: s.commitRequest}
}

func (s *store) commitRequest(ctx context.Context, w *work.Work) error {
	if w.Rule == nil {
		w.Emits = s.requestEmits
		return s.commit(job{Work: w, ctx: ctx})
	}
	if !slices.Contains(s.requestRules, w.Rule) {
		return fmt.Errorf("%s is not among the Triggers of %s", w.Name, s.service.Name)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.commit(job{Work: w, ctx: ctx})
}

func (s *store) commit(j job) (err error) {
	if j.Rule != nil {
		err = s.batchers[j.Rule.Tables].Do(j.ctx, j)
	} else {
		began := time.Now()
		err = s.run(j.ctx, s.plain, []job{j})
		if time.Since(began) > postgres.StatementTimeout && errors.Is(err, driver.ErrBadConn) &&
			!errors.Is(err, postgres.ErrOutcomeUnknown) {
			// The server ended a transaction that lay idle, which is the step's fault and no outage.
			err = fmt.Errorf("the step held its transaction for over %s: %s", postgres.StatementTimeout, err.Error())
		}
	}
	if err == nil {
		s.observer.Committed(j.ctx, j.Work)
	}
	return err
}

// run commits the batch, then wakes the forwarder.
func (s *store) run(ctx context.Context, db *sql.DB, batch []job) error {
	err := s.transaction(ctx, db, batch)
	if behind, ok := errors.AsType[*pq.Error](err); ok && behind.Constraint == "outbox_pkey" {
		return failure.AsOutage(errors.Join(err, outbox.CatchUp(ctx, db)))
	}
	if err == nil && slices.ContainsFunc(batch, func(j job) bool { return len(j.Outcome.Emitted) > 0 }) {
		s.outbox.Wake()
	}
	return err
}

// apply runs one piece of work in its transaction. Nothing can stop plain work from calling outside while it holds
// locks, but the pause between its statements shows it.
func (s *store) apply(ctx context.Context, tx postgres.Querier, state *table.State, w *work.Work) error {
	if w.Rule != nil {
		return w.Apply(ctx, nil, state)
	}
	watched, stop := postgres.WatchIdle(tx, idleWarning, func() { s.observer.IdleInTransaction(w.Name, idleWarning) })
	defer stop()
	return w.Apply(ctx, watched, nil)
}
