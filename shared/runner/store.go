package runner

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/lib/pq"

	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
	"orderflow/shared/telemetry"
)

// requestTimeout is how long a request waits for its rule to commit.
const requestTimeout = 4 * time.Second

// idleWarning is how long plain work may leave its transaction idle before the log names it.
const idleWarning = 2 * time.Second

// store implements service.Store: it decides which transaction a piece of work gets.
type store struct {
	// DB is the pool for plain work. Rules use the outbox's.
	*sql.DB
	*service.Peeker
	service  service.Service
	outbox   *outbox.Outbox
	observer *telemetry.Observer
	// Rules share a transaction only with others on the same type of State.
	groups map[reflect.Type]*postgres.Group[job]
}

// job is work on its way to a transaction.
type job struct {
	*service.Work
	ctx context.Context
	msg *message.Message // nil for a request
}

func newStore(svc service.Service, plain *sql.DB, box *outbox.Outbox, observer *telemetry.Observer, size int) *store {
	s := &store{
		DB: plain, Peeker: service.NewPeeker(box.DB, size), service: svc, outbox: box, observer: observer,
		groups: map[reflect.Type]*postgres.Group[job]{},
	}
	for _, rules := range svc.AllRules() {
		s.groups[rules.StateType] = postgres.NewGroup(size, func(group []job) error {
			return s.run(context.Background(), box.DB, group)
		})
	}
	return s
}

// on returns the same store with another pool for plain work.
func (s store) on(plain *sql.DB) *store {
	s.DB = plain
	return &s
}

// Transact implements service.Store.
func (s *store) Transact(ctx context.Context, step service.Step) error {
	var emits []events.Event
	for _, trigger := range s.service.Triggers {
		emits = append(emits, trigger.Emits...)
	}
	return s.commit(job{Work: service.Plain(step, emits), ctx: ctx})
}

// Commit implements service.Store.
func (s *store) Commit(ctx context.Context, work *service.Work) error {
	if !slices.ContainsFunc(s.service.Triggers, func(t service.Trigger) bool { return t.Rules == work.Rules }) {
		return fmt.Errorf("%s is not among the Triggers of %s", work.Name, s.service.Name)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return s.commit(job{Work: work, ctx: ctx})
}

func (s *store) commit(j job) (err error) {
	if j.Rules != nil {
		err = s.groups[j.Rules.StateType].Do(j.ctx, j)
	} else {
		began := time.Now()
		err = s.run(j.ctx, s.DB, []job{j})
		if time.Since(began) > postgres.Patience && errors.Is(err, driver.ErrBadConn) &&
			!errors.Is(err, postgres.ErrOutcomeUnknown) {
			// The server ended a transaction that lay idle, which is the step's fault and no outage.
			err = fmt.Errorf("the step held its transaction for over %s: %s", postgres.Patience, err.Error())
		}
	}
	if err == nil {
		s.observer.Committed(j.ctx, j.Work)
	}
	return err
}

// run is the transaction, with what follows from its end.
func (s *store) run(ctx context.Context, db *sql.DB, group []job) error {
	err := s.transaction(ctx, db, group)
	if behind, ok := errors.AsType[*pq.Error](err); ok && behind.Constraint == "outbox_pkey" {
		return failure.AsOutage(errors.Join(err, outbox.CatchUp(ctx, db)))
	}
	if err == nil && slices.ContainsFunc(group, func(j job) bool { return len(j.Outcome.Emitted) > 0 }) {
		s.outbox.Wake()
	}
	return err
}

// watched returns the transaction as a job's Apply gets it. Nothing can stop plain work from calling outside while
// it holds locks, but the pause between its statements shows it.
func (s *store) watched(tx *sql.Tx, work *service.Work) (_ service.Querier, stop func() bool) {
	if work.Rules != nil {
		return nil, func() bool { return false }
	}
	return postgres.WatchIdle(tx, idleWarning, func() { s.observer.IdleInTransaction(work.Name, idleWarning) })
}
