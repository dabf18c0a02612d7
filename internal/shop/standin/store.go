package standin

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"uuid"

	"orderflow/shared/events"
	"orderflow/shared/service"
	"orderflow/shared/work"
)

// Store returns a service.Store whose way of committing is the stand-in's.
func Store(db service.Querier, commit work.Commit) service.Store {
	return service.Store{Querier: db, Commit: func(ctx context.Context, w *work.Work) error {
		return commit(context.WithoutCancel(ctx), w)
	}}
}

// Tables runs the stand-ins' rules. Each table is in one database only, so one value serves them all.
var Tables work.Tables

// Message is an event in its envelope.
type Message struct {
	ID, Type string
	Body     jsontext.Value
}

// Prepare decodes a message for a service, makes its handler's call, and returns the work to commit.
// The call sees the rows that peek finds.
func Prepare(ctx context.Context, peek work.Peek, svc service.Service, body []byte) (*work.Work, error) {
	envelope, err := events.Open(body)
	if err != nil {
		return nil, err
	}
	handler, ok := svc.HandlerFor(envelope.Type)
	if !ok {
		return nil, fmt.Errorf("%s has no handler for %s", svc.Name, envelope.Type)
	}
	event, err := handler.Decode(envelope)
	if err != nil {
		return nil, err
	}
	return handler.Prepare(ctx, nil, peek, envelope.Head, event)
}

// Envelopes wraps the events that a service's work has emitted.
func Envelopes(source string, w *work.Work) (all []events.Envelope[events.Event]) {
	for _, event := range w.Outcome.Emitted {
		all = append(all, events.Wrap(uuid.NewV7().String(), source, event))
	}
	return all
}

// Emitted is Envelopes, encoded.
func Emitted(source string, w *work.Work) (all []Message) {
	for _, envelope := range Envelopes(source, w) {
		body, _ := json.Marshal(envelope) // our events are plain data
		all = append(all, Message{envelope.ID, envelope.Type, body})
	}
	return all
}
