// Package client reaches the parts of a running stack, for the CLI and the console alike. It reads
// the databases directly, so that it works while services are down.
package client

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"orderflow/internal/cli/term"
	"orderflow/internal/stack/manifest"
	"orderflow/kit"
	"orderflow/shared/failure"
	"orderflow/shared/httpapi"
	"orderflow/shared/postgres"
)

// Stack is a handle on a running stack.
type Stack struct {
	Manifest manifest.Manifest
	// Systems has one entry for each style, choreography first.
	Systems []*System
}

// Open returns the stack that runs in dir. known are the Systems of this program, one of which it may run.
func Open(ctx context.Context, dir string, known ...*kit.System) (*Stack, error) {
	m, err := manifest.Read(dir)
	if err != nil {
		return nil, err
	}
	s, err := Connect(m, known...)
	if err != nil {
		return nil, err
	}
	if _, err := s.Processes(ctx); err != nil { // the manifest outlived its stack
		s.Close()
		return nil, manifest.NotRunning(dir)
	}
	return s, nil
}

// Connect returns the stack that a manifest describes. It opens no connection yet.
func Connect(m manifest.Manifest, known ...*kit.System) (*Stack, error) {
	s := &Stack{Manifest: m}
	for _, style := range slices.Sorted(maps.Keys(m.Styles)) {
		system, err := newSystem(m, style, known)
		if err != nil {
			return nil, err
		}
		s.Systems = append(s.Systems, system)
	}
	if len(s.Systems) == 0 {
		return nil, errors.New("the stack's manifest lists no services")
	}
	return s, nil
}

// Close closes all connections.
func (s *Stack) Close() {
	for _, system := range s.Systems {
		system.close()
	}
}

// Select returns the system of one style, or all if style is empty.
func (s *Stack) Select(style kit.Style) ([]*System, error) {
	if style == "" {
		return s.Systems, nil
	}
	if i := slices.IndexFunc(s.Systems, func(system *System) bool { return system.Style == style }); i >= 0 {
		return s.Systems[i : i+1], nil
	}
	return nil, httpapi.Refuse(http.StatusNotFound, "this stack does not run the %s style; it runs %v",
		style, slices.Sorted(maps.Keys(s.Manifest.Styles)))
}

// Processes lists the supervised processes, if the stack is a local one.
func (s *Stack) Processes(ctx context.Context) ([]manifest.Process, error) {
	if s.Manifest.Supervisor == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request := httpapi.Request{Method: http.MethodGet, Path: "/processes"}
	return httpapi.Call[[]manifest.Process](ctx, s.supervisor(), request)
}

// Fault stops, starts or kills a part.
func (s *Stack) Fault(ctx context.Context, fault manifest.Fault) error {
	if s.Manifest.Supervisor == nil {
		return httpapi.Refuse(http.StatusConflict,
			"faults need a stack run by %s; under compose, use `docker compose stop`, `start` or `kill`",
			term.Command("up"))
	}
	request := httpapi.Request{Method: http.MethodPost, Path: "/faults", Body: fault}
	_, err := httpapi.Call[manifest.Fault](ctx, s.supervisor(), request)
	return err
}

func (s *Stack) supervisor() httpapi.Client {
	return httpapi.Client{URL: s.Manifest.Supervisor.URL, Token: s.Manifest.Supervisor.Token}
}

// Unreachable says whether err means that a part gave no answer.
func Unreachable(err error) bool {
	return failure.KindOf(err) == failure.Outage || errors.Is(err, context.DeadlineExceeded)
}

// NeverStarted says whether err comes from a service that has yet to create its tables.
func NeverStarted(err error) bool { return postgres.Is(err, "undefined_table") }
