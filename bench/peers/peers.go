// Package peers runs orderflow's own HTTP API, business steps and gateway call on other machinery.
// Each peer is one process, which spares it the switching that orderflow's four pay for.
package peers

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"orderflow/internal/experiment/standin"
	"orderflow/shared/events"
	"orderflow/shared/inbox"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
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
	standin.Shop
	databases map[string]*sql.DB
}

// Run serves a peer in place of the four services of the stack in dir, until ctx ends.
// concurrency is its consumers on each queue, or its orders in progress.
func Run(ctx context.Context, name, dir string, concurrency int) error {
	stack, err := standin.Open(dir)
	if err != nil {
		return err
	}
	open := postgres.Open // prepared statements, as orderflow has
	if name == "stock" {
		open = postgres.OpenPlain
	}
	s := &shop{Shop: stack}
	s.databases, err = s.Databases(ctx, open)
	if err != nil {
		return err
	}
	for _, db := range s.databases {
		db.SetMaxOpenConns(max(concurrency, 16))
		db.SetMaxIdleConns(max(concurrency, 16))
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
	return s.TakeOrders(ctx, strings.TrimPrefix(s.Parts["orders"].URLs[0], "http://"), s.databases["orders"], s.place)
}

func (s *shop) place(ctx context.Context, step service.Step) error {
	emitted, err := s.commit(ctx, "orders", nil, step)
	if err != nil || s.placed == nil || len(emitted) == 0 {
		return err
	}
	return s.placed(emitted[0])
}

// commit runs a step in a transaction of its own. Given a key, it deduplicates as orderflow does.
func (s *shop) commit(ctx context.Context, name string, key *inbox.Key, step service.Step) ([]message, error) {
	var emitted []message
	err := postgres.InTx(ctx, s.databases[name], func(sqlTx *sql.Tx) error {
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
func (s *shop) handle(ctx context.Context, svc service.Service, body []byte, deduplicate bool) ([]message, error) {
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
	var emitted []message
	err = reconnect.Until(ctx, "run "+handler.Name, func() error {
		step, err := handler.Prepare(context.Background(), s.databases[svc.Name], event)
		if err == nil {
			emitted, err = s.commit(context.Background(), svc.Name, key, step)
		}
		return err
	})
	return emitted, err
}
