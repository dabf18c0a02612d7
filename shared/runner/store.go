package runner

import (
	"context"
	"database/sql"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/ThreeDotsLabs/watermill/message/router/middleware"
	"github.com/google/uuid"

	"orderflow/shared/events"
	"orderflow/shared/failure"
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

// work is one step waiting for its transaction.
type work struct {
	ctx   context.Context
	cause *cause // nil for a request or a job
	run   func(inbox.Claims, *service.Tx) error
	tx    service.Tx
}

type cause struct {
	envelope events.Received
	handler  service.Handler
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
	return s.statements.Do(context.WithoutCancel(ctx), statement) // it writes to the caller's variables, so the caller must wait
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

// fill is the transaction that the whole project is about.
func (s *store) fill(tx *sql.Tx, group []*work) error {
	slices.SortStableFunc(group, func(a, b *work) int { return strings.Compare(a.subject(), b.subject()) })

	var keys []inbox.Key
	for _, w := range group {
		if w.cause != nil {
			keys = append(keys, inbox.Key{EventID: w.cause.envelope.ID, Handler: w.cause.handler.Name})
		}
	}
	claims, err := inbox.Claim(context.Background(), tx, keys) // 1. the inbox rows
	if err != nil {
		return err
	}
	for _, wave := range waves(group, claims) {
		if err := postgres.InStep(context.Background(), tx, wave); err != nil { // 2. the business rows
			return err
		}
	}
	var emitted []events.Envelope[events.Event]
	for _, w := range group {
		for _, event := range w.tx.Emitted {
			envelope, err := s.wrap(w, event)
			if err != nil {
				return err
			}
			emitted = append(emitted, envelope)
		}
	}
	return outbox.Write(tx, emitted) // 3. the outbox rows
}

// waves splits a sorted group so that two events about one order are handled one after the other.
func waves(group []*work, claims inbox.Claims) (all [][]func(postgres.Querier) error) {
	wave := 0
	for i, w := range group {
		if wave++; i == 0 || w.cause == nil || w.subject() != group[i-1].subject() {
			wave = 0
		}
		if wave == len(all) {
			all = append(all, nil)
		}
		all[wave] = append(all[wave], func(db postgres.Querier) error { return w.runRecovering(db, claims) })
	}
	return all
}

func (s *store) wrap(w *work, event events.Event) (events.Envelope[events.Event], error) {
	envelope := events.Wrap(uuid.Must(uuid.NewV7()).String(), s.name, event)
	envelope.TraceParent = telemetry.TraceParent(w.ctx)
	declared := s.triggerEmits
	if w.cause != nil {
		declared, envelope.CausationID = w.cause.handler.Emits, w.cause.envelope.ID
	}
	if !slices.ContainsFunc(declared, func(e events.Event) bool { return e.Type() == event.Type() }) {
		return envelope, failure.AsPermanent(fmt.Errorf("%s emitted %s without declaring it", s.name, event.Type()))
	}
	return envelope, nil
}

func (w *work) subject() string {
	if w.cause == nil {
		return ""
	}
	return w.cause.envelope.Subject
}

// runRecovering is needed beside the router's Recoverer because a group runs on its own goroutine.
func (w *work) runRecovering(db postgres.Querier, claims inbox.Claims) (err error) {
	w.tx = service.Tx{Querier: db}
	defer func() {
		if v := recover(); v != nil {
			err = middleware.RecoveredPanicError{V: v, Stacktrace: string(debug.Stack())}
		}
	}()
	return w.run(claims, &w.tx)
}
