package runner

import (
	"context"
	"database/sql"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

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

// fill is the transaction that the whole project is about. Its group is the steps that were waiting:
// just one, unless the service is busy.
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
		wave++
		if i == 0 || w.cause == nil || w.subject() != group[i-1].subject() {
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
