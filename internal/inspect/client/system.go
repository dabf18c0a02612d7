package client

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"

	temporal "go.temporal.io/sdk/client"

	"orderflow/internal/stack/manifest"
	"orderflow/kit"
	"orderflow/shared/activity"
	"orderflow/shared/broker"
	"orderflow/shared/httpapi"
	"orderflow/shared/outbox"
	"orderflow/shared/pgtransport"
	"orderflow/shared/postgres"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

// System is the services that share an exchange: one style of a kit.System, or any others built on shared/.
type System struct {
	// Spec is nil, and Layout is empty, if the stack runs a system that this program does not have.
	Spec   *kit.System
	Layout kit.Layout
	Style  kit.Style
	Parts  map[string]manifest.Part

	stack       manifest.Manifest
	databases   map[string]*sql.DB
	declared    *declared
	temporal    temporal.Client
	nextReplica *atomic.Uint32
}

func newSystem(m manifest.Manifest, style kit.Style, known []*kit.System) (_ *System, err error) {
	s := &System{
		Style: style, Parts: maps.Clone(m.Styles[style]),
		stack: m, databases: map[string]*sql.DB{}, declared: &declared{}, nextReplica: new(atomic.Uint32),
	}
	if i := slices.IndexFunc(known, func(k *kit.System) bool { return m.Saga == "" || m.Saga == k.Name }); i >= 0 {
		s.adopt(known[i])
	}
	for name, part := range s.Parts {
		if len(part.URLs) == 0 {
			return nil, fmt.Errorf("the stack's manifest gives no URL for %s", name)
		}
		if s.databases[name], err = postgres.OpenPlain(part.DatabaseURL); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	if style == kit.Temporal {
		s.temporal, err = activity.Dial(m.TemporalAddress)
	}
	return s, err
}

// adopt takes the stack for one of spec, if it has all of spec's services. A deployment may lack the fakes.
func (s *System) adopt(spec *kit.System) {
	if !slices.Contains(spec.AllStyles(), s.Style) {
		return
	}
	lacks := func(svc service.Service) bool { return s.Parts[svc.Name].URLs == nil }
	layout := spec.Build(s.stack.Namespace, kit.Env{Style: s.Style})
	if slices.ContainsFunc(layout.Services, lacks) {
		return
	}
	layout.Fakes = slices.DeleteFunc(slices.Clone(layout.Fakes), lacks)
	layout.Tables = slices.DeleteFunc(layout.Tables, func(t kit.Tables) bool { return s.Parts[t.Service].URLs == nil })
	for _, style := range spec.Styles { // one stack.json may list the services of every style
		for _, name := range spec.Declared(style).Names() {
			if !slices.Contains(layout.Names(), name) {
				delete(s.Parts, name)
			}
		}
	}
	s.Spec, s.Layout = spec, layout
}

// NeedSpec refuses a system whose scenarios and invariants this program does not have.
func (s *System) NeedSpec() error {
	if s.Spec == nil {
		return httpapi.Refuse(http.StatusConflict, "the stack has the services %v, which are not this program's. "+
			"Run the command with the program that declares their kit.System; "+
			"only status, trace, flow, fault, dlq and republish work on any system", s.Services())
	}
	return nil
}

// Noun is what to call one subject.
func (s *System) Noun() string { return s.Spec.SubjectNoun() }

func (s *System) close() {
	for _, db := range s.databases {
		_ = db.Close()
	}
	if s.temporal != nil {
		s.temporal.Close()
	}
}

// Through returns a view of the system in which a part has only the given URL. It shares s's connections.
func (s *System) Through(part, url string) *System {
	view := *s
	view.Parts = maps.Clone(s.Parts)
	view.Parts[part] = manifest.Part{URLs: []string{url}, DatabaseURL: s.Parts[part].DatabaseURL}
	return &view
}

// DB returns the database of a part, or nil if there is no such part.
func (s *System) DB(part string) *sql.DB { return s.databases[part] }

// Services names the parts that have an outbox, in no order that means anything.
func (s *System) Services() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Parts)), func(name string) bool {
		return s.Parts[name].Fake || s.Layout.IsFake(name)
	})
}

// Probe asks the /readyz of the replica at url.
func (s *System) Probe(ctx context.Context, url string, eventIDs ...string) (runner.Readiness, error) {
	return runner.Probe(ctx, httpapi.Client{URL: url, Token: s.stack.AdminToken}, eventIDs...)
}

// HasBroker says whether the system's messages go through RabbitMQ.
func (s *System) HasBroker() bool { return len(s.stack.AMQPURLs) > 0 }

// Depths returns how many messages wait for each service.
func (s *System) Depths(ctx context.Context) (map[string]int64, error) {
	if !s.HasBroker() {
		return pgtransport.Depths(ctx, s.Topology(), s.DB)
	}
	queues, err := broker.New(s.stack.AMQPURLs, s.Topology())
	if err != nil {
		return nil, err
	}
	return queues.Depths(ctx)
}

// InEachOutbox adds up what change does in every service's database.
func InEachOutbox(systems []*System, change func(*sql.DB) (int64, error)) (total int64, _ error) {
	for _, system := range systems {
		for _, name := range system.Services() {
			n, err := change(system.DB(name))
			total += n
			if err != nil && !NeverStarted(err) {
				return total, fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return total, nil
}

// Redeliver publishes one of a subject's events again, or all of them if eventID is empty.
func (s *System) Redeliver(ctx context.Context, subject, eventID string) (int64, error) {
	return InEachOutbox([]*System{s}, func(db *sql.DB) (int64, error) {
		return outbox.Redeliver(ctx, db, subject, eventID)
	})
}
