package kittest

import (
	"context"
	"fmt"
	"slices"
	"uuid"

	"orderflow/internal/memory"
	"orderflow/kit"
	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/inbox"
	"orderflow/shared/service"
	"orderflow/shared/table"
	"orderflow/shared/work"
)

// inMemory is a process whose tables, inbox and outbox are in memory.
type inMemory struct {
	system  *memory.System
	service service.Service
	inbox   map[string]bool
	unsent  [][]byte
}

func newInMemory(system *memory.System, svc service.Service) *inMemory {
	return &inMemory{system: system, service: svc, inbox: map[string]bool{}}
}

func (m *inMemory) store() service.Store { return m.system.Store(m.service.Name, m.commit) }

func (m *inMemory) commit(_ context.Context, w *work.Work) error {
	if err := m.system.Apply(m.service.Name, w); err != nil {
		return err
	}
	for _, event := range w.Outcome.Emitted {
		body, err := memory.Encode(uuid.NewV7().String(), m.service.Name, event)
		if err != nil {
			return err
		}
		m.unsent = append(m.unsent, body)
	}
	return nil
}

func (m *inMemory) handle(ctx context.Context, body []byte) error {
	envelope, _ := events.Open(body) // it was opened to be routed
	handler, _ := m.service.HandlerFor(envelope.Type)
	if handler.Rule == nil {
		return failure.AsPermanent(fmt.Errorf("%s is a plain handler, which needs a database: "+
			"use kittest.StartOnPostgres, or Hold its event", handler.Name))
	}
	prepared, err := m.system.Prepare(ctx, m.service.Name, handler, body)
	if key := inbox.Key(envelope.Head); err == nil && !m.inbox[key] {
		err = m.commit(ctx, prepared)
		m.inbox[key] = err == nil
	}
	if err == nil && handler.AfterCommit != nil {
		return handler.AfterCommit(ctx, m.store(), prepared.Input.(events.Event))
	}
	return err
}

func (m *inMemory) outbox(context.Context) (bodies [][]byte, _ error) {
	bodies, m.unsent = m.unsent, nil
	return bodies, nil
}

func (m *inMemory) rows(_ context.Context, tables *table.Declaration) (*table.State, error) {
	at := slices.Index(m.system.Tables, kit.Tables{Service: m.service.Name, Declaration: tables})
	return m.system.States[at].Clone(), nil
}
