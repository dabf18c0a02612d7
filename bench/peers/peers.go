// Package peers runs orderflow's own HTTP API, business steps and gateway call on other machinery.
// Each peer is one process, which spares it the switching that orderflow's four pay for.
package peers

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"orderflow/internal/manifest"
	"orderflow/internal/styles"
	"orderflow/services/billing"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/inbox"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

// peer is what the contenders differ in: what happens to the events that a step emits.
type peer struct {
	// inTx, if set, runs inside the step's transaction.
	inTx func(tx *sql.Tx, emitted []message) error
	// placed, if set, runs after an order has committed and before it is answered.
	placed func(message) error
}

// message is an event in its envelope.
type message struct {
	ID, Type string
	Body     json.RawMessage
}

type shop struct {
	peer
	manifest  manifest.Manifest
	topology  service.Topology
	databases map[string]*sql.DB
}

func (s *shop) part(name string) manifest.Part { return s.manifest.Styles[styles.Choreography][name] }

// Run serves a peer in place of the four services of the stack in dir, until ctx ends.
// concurrency is its consumers on each queue, or its orders in progress.
func Run(ctx context.Context, name, dir string, concurrency int) error {
	m, err := manifest.Read(dir)
	if err != nil {
		return err
	}
	s := &shop{manifest: m, databases: map[string]*sql.DB{}}
	s.topology = styles.Choreography.Topology(m.Namespace, styles.Dependencies{
		Gateway: billing.HTTPGateway{URL: s.part(manifest.Gateway).URLs[0]}, OrderDeadline: time.Hour,
	})
	open := postgres.Open // prepared statements, as orderflow has
	if name == "stock" {
		open = postgres.OpenPlain
	}
	for _, svc := range s.topology.Services {
		url := s.part(svc.Name).DatabaseURL
		if err := postgres.Migrate(ctx, url, runner.Schemas(svc)...); err != nil {
			return err
		}
		db, err := open(url)
		if err != nil {
			return err
		}
		db.SetMaxOpenConns(max(concurrency, 16))
		db.SetMaxIdleConns(max(concurrency, 16))
		s.databases[svc.Name] = db
	}
	switch name {
	case "stock", "tuned":
		err = s.onWatermill(ctx, name == "tuned", concurrency)
	case "dbos":
		err = s.onDBOS(ctx, concurrency)
	case "floor":
		s.onNothing(ctx, concurrency)
	default:
		err = fmt.Errorf("no peer is named %q", name)
	}
	if err != nil {
		return err
	}
	server := httpapi.New(httpapi.Config{Listen: strings.TrimPrefix(s.part("orders").URLs[0], "http://")})
	server.GET("/readyz", func(c echo.Context) error { return c.JSON(http.StatusOK, runner.Readiness{Ready: true}) })
	s.topology.Services[0].Routes(server, frontDoor{s.databases["orders"], s})
	return server.Run(ctx)
}

type frontDoor struct {
	*sql.DB
	shop *shop
}

func (f frontDoor) Transact(ctx context.Context, step service.Step) error {
	emitted, err := f.shop.commit(context.WithoutCancel(ctx), "orders", nil, step)
	if err != nil || f.shop.placed == nil || len(emitted) == 0 {
		return err
	}
	return f.shop.placed(emitted[0])
}

// commit runs a step in a transaction of its own. Given a key, it deduplicates as orderflow does.
func (s *shop) commit(ctx context.Context, name string, key *inbox.Key, step service.Step) (emitted []message, err error) {
	err = postgres.InTx(ctx, s.databases[name], func(sqlTx *sql.Tx) error {
		if key != nil {
			if claims, err := inbox.Claim(ctx, sqlTx, []inbox.Key{*key}); !claims[*key] {
				return err
			}
		}
		tx := service.Tx{Querier: sqlTx}
		if err := step(ctx, &tx); err != nil {
			return err
		}
		for _, event := range tx.Emitted {
			envelope := events.Wrap(uuid.Must(uuid.NewV7()).String(), name, event)
			body, err := json.Marshal(envelope)
			if err != nil {
				return err
			}
			emitted = append(emitted, message{envelope.ID, envelope.Type, body})
		}
		if s.inTx == nil {
			return nil
		}
		return s.inTx(sqlTx, emitted)
	})
	return emitted, err
}

// handle runs a service's handler for a message until it succeeds.
func (s *shop) handle(ctx context.Context, svc service.Service, body []byte, deduplicate bool) (emitted []message, err error) {
	envelope, err := events.Open(body)
	if err != nil {
		return nil, err
	}
	handler, _ := svc.HandlerFor(envelope.Type)
	event, err := handler.Decode(envelope)
	if err != nil {
		return nil, err
	}
	var key *inbox.Key
	if deduplicate {
		key = &inbox.Key{EventID: envelope.ID, Handler: handler.Name}
	}
	err = reconnect.Until(ctx, "run "+handler.Name, func(context.Context) error {
		step, err := handler.Prepare(context.Background(), s.databases[svc.Name], event)
		if err == nil {
			emitted, err = s.commit(context.Background(), svc.Name, key, step)
		}
		return err
	})
	return emitted, err
}
