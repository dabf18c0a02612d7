package client

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	temporal "go.temporal.io/sdk/client"

	"orderflow/internal/gateway"
	"orderflow/internal/manifest"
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

const callTimeout = 10 * time.Second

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

// Call sends a request to a part, trying its replicas in turn until one answers.
func Call[T any](ctx context.Context, s *System, part string, request httpapi.Request) (answer T, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	urls, first := s.Parts[part].URLs, int(s.nextReplica.Add(1))
	for i := range urls {
		answer, err = httpapi.Call[T](ctx, httpapi.Client{URL: urls[(first+i)%len(urls)], Token: s.token}, request)
		if !Unreachable(err) {
			return answer, err
		}
	}
	return answer, fmt.Errorf("%s is down: %w", part, err)
}

// Place places an order. key is its Idempotency-Key, which makes trying another replica safe.
func (s *System) Place(ctx context.Context, request orders.Request, key string) (orders.Order, error) {
	return Call[orders.Order](ctx, s, "orders", httpapi.Request{Method: http.MethodPost, Path: "/orders", Body: request, IdempotencyKey: key})
}

// Cancel asks for an order to be cancelled.
func (s *System) Cancel(ctx context.Context, id events.OrderID) (orders.Order, error) {
	return Call[orders.Order](ctx, s, "orders", httpapi.Request{Method: http.MethodPost, Path: "/orders/" + string(id) + "/cancel"})
}

// Order reads an order.
func (s *System) Order(ctx context.Context, id events.OrderID) (orders.Order, error) {
	return orders.Find(ctx, s.DB("orders"), id)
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

// Supply adds a product to the catalogue and sets its stock.
func (s *System) Supply(ctx context.Context, sku string, priceCents, available int64) error {
	type product struct {
		Name       string `json:"name"`
		PriceCents int64  `json:"price_cents"`
	}
	type stock struct {
		Available int64 `json:"available"`
	}
	_, productErr := Call[product](ctx, s, "orders", httpapi.Request{Method: http.MethodPut, Path: "/products/" + url.PathEscape(sku), Body: product{sku, priceCents}})
	_, stockErr := Call[stock](ctx, s, "fulfillment", httpapi.Request{Method: http.MethodPut, Path: "/stock/" + url.PathEscape(sku), Body: stock{available}})
	return errors.Join(productErr, stockErr)
}

// RepairRefunds ends the failures that tok_refund_fails began.
func (s *System) RepairRefunds(ctx context.Context) error {
	_, err := Call[gateway.Repaired](ctx, s, manifest.Gateway, httpapi.Request{Method: http.MethodPost, Path: "/refunds/repair"})
	return err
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
	return InEachOutbox([]*System{s}, func(db *sql.DB) (int64, error) { return outbox.Redeliver(ctx, db, string(id), eventID) })
}

// WorkflowRunning says whether Temporal has, or cannot deny having, a workflow under way for the order.
func (s *System) WorkflowRunning(ctx context.Context, id events.OrderID) bool {
	if s.temporal == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	described, err := s.temporal.DescribeWorkflow(ctx, string(id), "")
	if _, unknown := errors.AsType[*serviceerror.NotFound](err); unknown {
		return false
	}
	return err != nil || described.Status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING
}

// TemporalUp says whether the system's Temporal server answers.
func (s *System) TemporalUp(ctx context.Context) bool {
	_, err := s.temporal.CheckHealth(ctx, nil)
	return err == nil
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
