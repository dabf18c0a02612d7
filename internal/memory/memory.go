// Package memory runs a System's rules on tables in memory, and serves its fakes without a network. verify and the
// test kit are both built on it.
package memory

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"orderflow/kit"
	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/service"
	"orderflow/shared/table"
	"orderflow/shared/work"
)

// System is one style of a kit.System.
type System struct {
	kit.Layout
	// States has one element for each of Tables. Apply replaces an element and never changes one, so an element can be
	// kept, and put back later.
	States []*table.State
	// Around, if set, is that of a safeguard which has been taken away.
	Around func(tables any, input service.Input, apply func())

	mu     sync.Mutex
	calls  Calls
	routes map[string]http.Handler
}

// New returns a system whose tables are empty.
func New(spec *kit.System, style kit.Style) *System {
	s := &System{routes: map[string]http.Handler{}}
	s.Layout = spec.Build("", kit.Env{Style: style, InMemory: true, Client: s.fakeClient})
	for _, tables := range s.Tables {
		state := tables.Declaration.New()
		state.SetClock(kit.ModelTime)
		s.States = append(s.States, state)
	}
	return s
}

// Seed puts in the first rows. It refuses a service whose structs share a table, since in memory each would have its
// own.
func (s *System) Seed(givens ...func(kit.World)) error {
	type place struct{ service, table string }
	declaredBy := map[place]*table.Declaration{}
	for _, tables := range s.Tables {
		for _, t := range tables.Declaration.Tables {
			at := place{tables.Service, t.Name}
			if other := declaredBy[at]; other != nil {
				return fmt.Errorf("%s declares the table %s in both %s and %s. To run in memory, a table must be in "+
					"one struct", at.service, at.table, other, tables.Declaration)
			}
			declaredBy[at] = tables.Declaration
		}
	}
	for _, given := range givens {
		if given != nil {
			for _, failed := range kit.Violations(func() error { given(s.World()); return nil }) {
				return fmt.Errorf("in Given: %w", failed)
			}
		}
	}
	return nil
}

// World has every row.
func (s *System) World() kit.World {
	return s.Layout.World(kit.States(s.States))
}

// Place returns where in States the tables of one of a service's rules are.
func (s *System) Place(service string, rule *work.Rule) int {
	return slices.Index(s.Tables, kit.Tables{Service: service, Declaration: rule.Tables})
}

// ErrNeedsDatabase is the error of any SQL in memory.
var ErrNeedsDatabase = errors.New("plain SQL cannot run in memory; it needs PostgreSQL")

// Apply runs one of a service's rules, with the checks of the runner. After an error nothing has changed.
func (s *System) Apply(service string, w *work.Work) (err error) {
	if w.Rule == nil {
		return ErrNeedsDatabase
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	at := s.Place(service, w.Rule)
	if at < 0 {
		return fmt.Errorf("%s is not among the Triggers of %s", w.Name, service)
	}
	draft := s.States[at].Clone()
	apply := func() { err = w.Apply(context.Background(), nil, draft) }
	if s.Around == nil {
		apply()
	} else {
		s.Around(draft.Value, w.Input, apply)
	}
	for _, event := range w.Outcome.Emitted {
		if invalid := events.Check(event); err == nil && invalid != nil {
			err = fmt.Errorf("%s emitted an invalid %s: %w", w.Name, event.Type(), invalid)
		}
	}
	if err == nil {
		s.States[at] = draft
	}
	return err
}

// Prepare decodes a message for its handler, makes the handler's call, and returns the work to Apply.
func (s *System) Prepare(ctx context.Context, name string, h service.Handler, body []byte) (_ *work.Work, err error) {
	defer failure.Recover(&err)
	if h.Rule == nil {
		return nil, failure.AsPermanent(ErrNeedsDatabase)
	}
	var event events.Event
	envelope, err := events.Open(body)
	if err == nil {
		event, err = h.Decode(envelope)
	}
	if err != nil {
		return nil, failure.AsPermanent(err)
	}
	peek := func(context.Context, *work.Rule, work.Input) (*table.State, error) {
		return s.States[s.Place(name, h.Rule)], nil
	}
	return h.Prepare(ctx, nil, peek, envelope.Head, event)
}

// Encode returns an event as the outbox would publish it.
func Encode(id, source string, event events.Event) ([]byte, error) {
	envelope := events.Wrap(id, source, event)
	envelope.Time = kit.ModelTime
	return json.Marshal(envelope, events.Format)
}
