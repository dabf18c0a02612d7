package client

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	temporal "go.temporal.io/sdk/client"

	"orderflow/internal/saga"
	"orderflow/internal/stack/manifest"
	"orderflow/shared/activity"
	"orderflow/shared/broker"
	"orderflow/shared/httpapi"
	"orderflow/shared/outbox"
	"orderflow/shared/pgtransport"
	"orderflow/shared/postgres"
	"orderflow/shared/runner"
)

// System is services that share an exchange: one style of a saga, or any others built on shared/.
type System struct {
	// Saga is nil for a system that is none of ours.
	Saga  *saga.Saga
	Style saga.Style
	Parts map[string]manifest.Part

	stack       manifest.Manifest
	databases   map[string]*sql.DB
	declared    *declared
	temporal    temporal.Client
	nextReplica *atomic.Uint32
}

func newSystem(m manifest.Manifest, style saga.Style) (_ *System, err error) {
	s := &System{
		Saga: m.Saga.Saga(), Style: style, Parts: maps.Clone(m.Styles[style]),
		stack: m, databases: map[string]*sql.DB{}, declared: &declared{}, nextReplica: new(atomic.Uint32),
	}
	if style == saga.Choreography && s.Parts[saga.Gateway].URLs != nil {
		delete(s.Parts, saga.Coordinator) // one stack.json may serve every style
	}
	if slices.ContainsFunc(s.Saga.Parts(style), func(name string) bool { return s.Parts[name].URLs == nil }) {
		s.Saga = nil
	}
	for name, part := range s.Parts {
		if len(part.URLs) == 0 {
			return nil, fmt.Errorf("the stack's manifest gives no URL for %s", name)
		}
		if s.databases[name], err = postgres.OpenPlain(part.DatabaseURL); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	if style == saga.Temporal {
		s.temporal, err = activity.Dial(m.TemporalAddress)
	}
	return s, err
}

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
		return s.Saga != nil && name == saga.Gateway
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
