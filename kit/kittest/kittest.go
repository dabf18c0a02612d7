// Package kittest runs a kit.System inside go test. No message moves until the test says so, so a test decides the
// sequence and never waits.
//
//	bank := kittest.Start(t, &Bank)
//	bank.Hold("payer", contract.Requested{})
//	bank.Do(transfers.Send, transfer)
//	bank.Do(transfers.Cancel, contract.About{ID: transfer.ID})
//	bank.Settle() // the cancel has overtaken the request
//	bank.Release()
//	bank.Settle()
//	require.Equal(t, "cancelled", bank.Outcome(transfer.ID))
package kittest

import (
	"context"
	"encoding/json/jsontext"
	"slices"
	"strings"
	"testing"

	"orderflow/internal/customer"
	"orderflow/internal/experiment/verify"
	"orderflow/internal/memory"
	"orderflow/kit"
	"orderflow/shared/httpapi"
	"orderflow/shared/service"
	"orderflow/shared/table"
)

// System is a running system. Its methods fail the test on any error that they do not return. Call them from the
// test's own goroutine.
type System struct {
	t    testing.TB
	spec *kit.System
	// memory has the fakes, and the services too unless they are on PostgreSQL.
	memory   *memory.System
	services map[string]process

	published []published
	queue     []delivery
	held      []subscription
	newID     func() string
}

// process is one service, in memory or on PostgreSQL.
type process interface {
	store() service.Store
	handle(ctx context.Context, body []byte) error
	// outbox returns the events that have been committed since it was last asked.
	outbox(ctx context.Context) ([][]byte, error)
	rows(ctx context.Context, tables *table.Declaration) (*table.State, error)
}

// Start runs the first style of a system in memory, with the rows of its Given. It can run rules, and no plain SQL.
func Start(t testing.TB, system *kit.System) *System {
	t.Helper()
	s := newSystem(t, system)
	for _, svc := range s.memory.Services {
		s.services[svc.Name] = newInMemory(s.memory, svc)
	}
	return s
}

func newSystem(t testing.TB, spec *kit.System) *System {
	t.Helper()
	s := &System{t: t, spec: spec, services: map[string]process{}, newID: kit.NumberedIDs()}
	s.must(spec.Check())
	s.memory = memory.New(spec, "")
	s.must(s.memory.Seed(spec.Given))
	for _, fake := range s.memory.Fakes {
		s.services[fake.Name] = newInMemory(s.memory, fake)
	}
	return s
}

func (s *System) must(err error) {
	if s.t.Helper(); err != nil {
		s.t.Fatal(err)
	}
}

// Verify is the command verify as a test. It logs what was assumed and what was left out.
func Verify(t testing.TB, system *kit.System) {
	t.Helper()
	var report strings.Builder
	err := system.Check()
	if err == nil {
		var result verify.Result
		if result, err = verify.Run(t.Context(), verify.Plan{System: system, Progress: &report}); err == nil {
			result.Write(&report)
			err = result.Err()
		}
	}
	if t.Log("\n" + report.String()); err != nil {
		t.Fatal(err)
	}
}

// Do commits a request, and returns its rule's answer. The test fails if the rule refuses it.
func (s *System) Do[I service.Input, A any](request service.Request[I, A], input I) A {
	s.t.Helper()
	answer, err := s.Try(request, input)
	s.must(err)
	return answer
}

// Try is Do for a request that may be refused.
func (s *System) Try[I service.Input, A any](request service.Request[I, A], input I) (A, error) {
	s.t.Helper()
	owner := s.memory.Owner(request.Trigger)
	if owner == "" {
		s.t.Fatalf("no service lists %q in its Triggers", request.Name)
	}
	return request.Do(s.t.Context(), s.services[owner].store(), input)
}

// Client reaches the real HTTP routes of a service or a fake, with no network.
func (s *System) Client(name string) httpapi.Client {
	s.t.Helper()
	at := slices.Index(s.memory.Names(), name)
	if at < 0 {
		s.t.Fatalf("there is no service %q; choose from %q", name, s.memory.Names())
	}
	return memory.Client(memory.Routes(s.memory.Processes()[at], s.services[name].store()).ServeHTTP)
}

// Play sends the requests of a scenario's r.Do through the services' routes, and returns its first subject's id. First
// it calls the scenario's Given or, on PostgreSQL, its Prepare.
func (s *System) Play(name string) string {
	s.t.Helper()
	scenario, err := s.spec.Scenario(kit.Console|kit.Verify|kit.Load|kit.Chaos, name)
	s.must(err)
	call := func(ctx context.Context, to string, request httpapi.Request) (jsontext.Value, error) {
		return httpapi.Call[jsontext.Value](ctx, s.Client(to), request)
	}
	switch _, onDatabases := s.services[s.memory.Services[0].Name].(*onPostgres); {
	case !onDatabases:
		s.must(s.memory.Seed(scenario.Given))
	case scenario.Prepare != nil:
		s.must(scenario.Prepare(s.t.Context(), call, 1))
	case scenario.Given != nil:
		s.t.Fatalf("the Given of the scenario %s works only in memory: add a Prepare, or use kittest.Start", name)
	}
	begun, err := customer.Customer{Layout: s.memory.Layout, Call: call, Key: s.newID()}.Play(s.t.Context(), scenario)
	s.must(err)
	return begun[0].ID
}

// Tables returns the rows of a service or a fake, as they are now. To change them has no effect.
func (s *System) Tables[S any](service string) *S {
	s.t.Helper()
	return s.memory.Layout.World(s.rows()).Tables[S](service)
}

// Outcome is what System.Finished says of a subject now.
func (s *System) Outcome(id string) string {
	s.t.Helper()
	verdict := s.spec.Judge(s.about(s.rows(), id), id)
	s.must(kit.BadChecks(verdict.Violations))
	return verdict.Outcome
}

func (s *System) rows() (all kit.States) {
	s.t.Helper()
	for _, tables := range s.memory.Tables {
		state, err := s.services[tables.Service].rows(s.t.Context(), tables.Declaration)
		s.must(err)
		all = append(all, state)
	}
	return all
}

func (s *System) about(rows kit.States, id string) kit.World {
	return s.memory.Layout.World(rows.Only(id))
}

// checkInvariants holds the rows to System.Always and System.Overall.
func (s *System) checkInvariants() {
	s.t.Helper()
	rows := s.rows()
	for _, id := range rows.Subjects() {
		for _, violation := range s.spec.Judge(s.about(rows, id), id).Violations {
			s.t.Fatalf("%s %s breaks an invariant: %v", s.spec.SubjectNoun(), id, violation)
		}
	}
	if s.spec.Overall != nil {
		overall := s.memory.Layout.World(rows.Spanning())
		for _, violation := range kit.Violations(func() error { return s.spec.Overall(overall) }) {
			s.t.Fatalf("an invariant is broken: %v", violation)
		}
	}
}
