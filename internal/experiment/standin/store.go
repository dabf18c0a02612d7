package standin

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"uuid"

	"orderflow/shared/events"
	"orderflow/shared/service"
)

// Store is a service.Store whose way of committing is the stand-in's.
type Store struct {
	service.Querier
	Commits func(context.Context, *service.Work) error
}

// Commit implements service.Store.
func (s Store) Commit(ctx context.Context, work *service.Work) error {
	return s.Commits(context.WithoutCancel(ctx), work)
}

// Transact implements service.Store.
func (s Store) Transact(ctx context.Context, step service.Step) error {
	return s.Commit(ctx, service.Plain(step, nil))
}

// Peek implements service.Store.
func (s Store) Peek(ctx context.Context, rules *service.Rules, input service.Input) (service.State, error) {
	state := rules.NewState()
	return state, service.Peek(ctx, s, state, input)
}

// Message is an event in its envelope.
type Message struct {
	ID, Type string
	Body     jsontext.Value
}

// Prepare decodes a message for a service, makes its handler's call, and returns the work to commit.
func Prepare(ctx context.Context, store service.Store, svc service.Service, body []byte) (*service.Work, error) {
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
	return handler.Prepare(ctx, store, envelope.Head, event)
}

// Envelopes wraps the events that a service's work has emitted.
func Envelopes(source string, work *service.Work) (all []events.Envelope[events.Event]) {
	for _, event := range work.Outcome.Emitted {
		all = append(all, events.Wrap(uuid.NewV7().String(), source, event))
	}
	return all
}

// Emitted is Envelopes, encoded.
func Emitted(source string, work *service.Work) (all []Message) {
	for _, envelope := range Envelopes(source, work) {
		body, _ := json.Marshal(envelope) // our events are plain data
		all = append(all, Message{envelope.ID, envelope.Type, body})
	}
	return all
}
