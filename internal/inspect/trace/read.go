package trace

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/status"
	"orderflow/internal/saga"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/reconnect"
)

// Read returns a subject's trace, and asks the running parts why anything in it is waiting.
func Read(ctx context.Context, system *client.System, subject string) (*Trace, error) {
	t, err := Look(ctx, system, subject, nil)
	if err == nil && !t.Settled() { // the rows are read again, so that they are no older than the parts' answers
		t, err = Look(ctx, system, subject, status.ReadSystem(ctx, system))
	}
	if err != nil {
		return nil, err
	}
	if t.Order == nil && len(t.Steps) == 0 && len(t.Unreadable) == 0 {
		return nil, httpapi.Refuse(http.StatusNotFound, "no service has an event whose subject is %q", subject)
	}
	t.readState(ctx, system)
	return t, nil
}

// Look is Read without State, for a caller that has the system's status already. With none, Waiting
// says only where things wait.
func Look(ctx context.Context, system *client.System, subject string, state *status.System) (*Trace, error) {
	t := &Trace{Style: system.Style, Subject: subject, Steps: []*Step{}, Events: []*Event{}, State: []Holding{}}
	all, unreadable := readRecords(ctx, system, subject)
	t.Unreadable = unreadable
	t.assemble(system, all)
	if system.Saga != nil {
		order, err := system.Order(ctx, events.OrderID(subject))
		if err != nil {
			return nil, err
		}
		t.Order = &order
	}
	t.explain(ctx, system, state)
	return t, nil
}

func (t *Trace) readState(ctx context.Context, system *client.System) {
	if system.Saga == nil {
		return
	}
	var answers []func() (string, error)
	for _, part := range system.Saga.Parts(system.Style) {
		t.State = append(t.State, Holding{Part: part})
		answers = append(answers, reconnect.Ask(ctx, func(ctx context.Context) (string, error) {
			return system.Saga.Holds(ctx, system.Style, part, system.DB(part), t.Subject)
		}))
	}
	for i, answer := range answers {
		holds, err := answer()
		if err != nil {
			holds = "not known: its database did not answer"
		}
		t.State[i].Holds = holds
	}
}

// Await returns an order's trace once done accepts it.
func Await(ctx context.Context, system *client.System, id events.OrderID, done func(*Trace) bool) (*Trace, error) {
	for {
		t, err := Read(ctx, system, string(id))
		if err != nil || done(t) {
			return t, err
		}
		if !reconnect.Pause(ctx, 50*time.Millisecond) {
			return t, fmt.Errorf("order %s is %s: %w. %s", id, t.Order.Status, ctx.Err(), strings.Join(t.Waiting, " "))
		}
	}
}

// Play places a story's order, and returns its trace once nothing of it is left to do.
func Play(ctx context.Context, system *client.System, story saga.Story) (*Trace, error) {
	id, err := system.Begin(ctx, story, "")
	if err != nil {
		return nil, err
	}
	if _, err := system.Await(ctx, id); err != nil {
		return nil, err
	}
	return Await(ctx, system, id, (*Trace).Settled)
}
