package client

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"net/http"
	"sync/atomic"
	"time"

	temporal "go.temporal.io/sdk/client"

	"orderflow/internal/stack/manifest"
	"orderflow/internal/styles"
	"orderflow/services/orders"
	"orderflow/shared/activity"
	"orderflow/shared/broker"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/outbox"
	"orderflow/shared/pgtransport"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

// System is one style's services within a stack.
type System struct {
	Style     styles.Style
	Topology  service.Topology
	Parts     map[string]manifest.Part
	Transport runner.Transport

	token       string
	databases   map[string]*sql.DB
	temporal    temporal.Client
	nextReplica *atomic.Uint32
}

func newSystem(m manifest.Manifest, style styles.Style) (_ *System, err error) {
	s := &System{
		Style: style, Topology: style.Topology(m.Namespace, styles.Dependencies{}), Parts: m.Styles[style],
		token: m.AdminToken, databases: map[string]*sql.DB{}, nextReplica: new(atomic.Uint32),
	}
	urls := map[string]string{}
	for _, name := range style.Parts() {
		urls[name] = s.Parts[name].DatabaseURL
		if len(s.Parts[name].URLs) == 0 {
			return nil, fmt.Errorf("the stack's manifest gives no URL for %s in the %s style", name, style)
		}
		if s.databases[name], err = postgres.OpenPlain(urls[name]); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	if len(m.AMQPURLs) > 0 {
		s.Transport, err = broker.New(m.AMQPURLs, s.Topology)
	} else {
		s.Transport, err = pgtransport.New("", urls, s.Topology)
	}
	if err == nil && style == styles.Temporal {
		s.temporal, err = activity.Dial(m.TemporalAddress)
	}
	return s, err
}

func (s *System) close() {
	for _, db := range s.databases {
		_ = db.Close()
	}
	if brokerless, ok := s.Transport.(*pgtransport.Transport); ok {
		_ = brokerless.Close()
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

// DB returns the database of a service or of the gateway.
func (s *System) DB(part string) *sql.DB { return s.databases[part] }

// Order reads an order.
func (s *System) Order(ctx context.Context, id events.OrderID) (orders.Order, error) {
	order, err := orders.Find(ctx, s.DB("orders"), id)
	if Unreachable(err) {
		err = fmt.Errorf("the database of orders: %w", err)
	}
	return order, err
}

// Await returns an order once its status is final. It outlasts outages.
func (s *System) Await(ctx context.Context, id events.OrderID) (orders.Order, error) {
	for pause := 5 * time.Millisecond; ; pause = min(pause*3/2, 100*time.Millisecond) {
		order, err := s.Order(ctx, id)
		if order.Status.Final() || (err != nil && !Unreachable(err)) {
			return order, err
		}
		if !reconnect.Pause(ctx, pause) {
			return order, fmt.Errorf("order %s is still unfinished: %w", id, ctx.Err())
		}
	}
}

// InEachOutbox adds up what change does in every service's database.
func InEachOutbox(systems []*System, change func(*sql.DB) (int64, error)) (total int64, _ error) {
	for _, system := range systems {
		for _, svc := range system.Topology.Services {
			n, err := change(system.DB(svc.Name))
			total += n
			if err != nil && !NeverStarted(err) {
				return total, fmt.Errorf("%s: %w", svc.Name, err)
			}
		}
	}
	return total, nil
}

// Redeliver publishes one of an order's events again, or all of them if eventID is empty.
func (s *System) Redeliver(ctx context.Context, id events.OrderID, eventID string) (int64, error) {
	return InEachOutbox([]*System{s}, func(db *sql.DB) (int64, error) {
		return outbox.Redeliver(ctx, db, string(id), eventID)
	})
}

// Locate finds which of the systems holds an order.
func Locate(ctx context.Context, systems []*System, idText string) (system *System, order orders.Order, err error) {
	id, err := httpapi.OrderID("id", idText)
	if err != nil {
		return nil, order, err
	}
	for _, system = range systems {
		if order, err = system.Order(ctx, id); !httpapi.HasStatus(err, http.StatusNotFound) {
			break
		}
	}
	return system, order, err
}
