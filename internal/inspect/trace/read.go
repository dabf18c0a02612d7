package trace

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lib/pq"

	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/deadletters"
	"orderflow/internal/inspect/status"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
)

type outboxRow struct {
	seq          int64
	body         []byte
	received     bool
	created      time.Time
	published    *time.Time
	waitingAgain bool
	failures     int
	lastError    string
	dead         bool
}

type inboxRow struct {
	eventID    string
	handled    time.Time
	duplicates int
}

type place struct{ service, eventID string }

// Read returns an order's trace, and asks the running parts why anything in it is waiting.
func Read(ctx context.Context, system *client.System, id events.OrderID) (*Trace, error) {
	order, err := system.Order(ctx, id)
	if err != nil {
		return nil, err
	}
	t := ReadRows(ctx, system, order)
	t.Waiting = t.explain(ctx, system, sync.OnceValue(func() *status.System { return status.ReadSystem(ctx, system) }))
	return t, nil
}

// Await returns an order's trace once done accepts it.
func Await(ctx context.Context, system *client.System, id events.OrderID, done func(*Trace) bool) (*Trace, error) {
	for {
		t, err := Read(ctx, system, id)
		if err != nil || done(t) {
			return t, err
		}
		if !reconnect.Pause(ctx, 30*time.Millisecond) {
			return t, fmt.Errorf("order %s is %s: %w. %s", id, t.Order.Status, ctx.Err(), strings.Join(t.Waiting, " "))
		}
	}
}

// ReadRows is Read from the databases alone, without Waiting.
func ReadRows(ctx context.Context, system *client.System, order orders.Order) *Trace {
	t := &Trace{Style: system.Style, Order: order, Events: []*Event{}, Waiting: []string{}}
	outboxes := inEachService(t, system, func(db postgres.Querier) ([]outboxRow, error) {
		return readOutbox(ctx, db, order.ID)
	})
	all, parked := collect(system, outboxes)

	var ids pq.StringArray
	for _, event := range all {
		ids = append(ids, event.ID)
	}
	inboxes := inEachService(t, system, func(db postgres.Querier) ([]inboxRow, error) {
		return readInbox(ctx, db, ids)
	})
	handled := map[place]inboxRow{}
	for name, rows := range inboxes {
		for _, row := range rows {
			handled[place{name, row.eventID}] = row
		}
	}
	for _, event := range all {
		deliver(system, event, handled, parked)
	}
	t.link(all)
	return t
}

func readOutbox(ctx context.Context, db postgres.Querier, id events.OrderID) ([]outboxRow, error) {
	fields := func(r *outboxRow) []any {
		return []any{
			&r.seq, &r.body, &r.received, &r.created,
			&r.published, &r.waitingAgain,
			&r.failures, &r.lastError, &r.dead,
		}
	}
	return postgres.All(ctx, db, fields, `
		SELECT seq, `+outbox.BodyColumn+`, received IS NOT NULL, created_at,
			coalesce(first_published_at, published_at), published_at IS NULL,
			failures, coalesce(last_error, ''), dead_at IS NOT NULL
		FROM outbox WHERE aggregate = $1 ORDER BY seq`, id)
}

func readInbox(ctx context.Context, db postgres.Querier, eventIDs pq.StringArray) ([]inboxRow, error) {
	return postgres.All(ctx, db, func(r *inboxRow) []any { return []any{&r.eventID, &r.handled, &r.duplicates} },
		`SELECT event_id, handled_at, duplicates FROM inbox WHERE event_id = ANY ($1)`, eventIDs)
}

func inEachService[Row any](
	t *Trace, system *client.System, read func(postgres.Querier) ([]Row, error),
) map[string][]Row {
	byService := map[string][]Row{}
	var mu sync.Mutex
	var reading sync.WaitGroup
	for _, svc := range system.Topology.Services {
		reading.Go(func() {
			rows, err := read(system.DB(svc.Name))
			mu.Lock()
			defer mu.Unlock()
			byService[svc.Name] = rows
			if err != nil && !client.NeverStarted(err) && !slices.Contains(t.Unreadable, svc.Name) {
				t.Unreadable = append(t.Unreadable, svc.Name)
			}
		})
	}
	reading.Wait()
	return byService
}

// collect returns the events, oldest first, and the deliveries that have failed.
func collect(system *client.System, outboxes map[string][]outboxRow) (all []*Event, parked map[place]Progress) {
	parked = map[place]Progress{}
	var foreign []*Event
	for name, rows := range outboxes {
		for _, row := range rows {
			envelope, _ := events.Open(row.body) // it has a subject, so it opens far enough
			event := &Event{
				ID: envelope.ID, Type: envelope.Type, Service: envelope.Source, CausationID: envelope.CausationID,
				CreatedAt: row.created, Data: withoutToken(envelope.Data), Deliveries: []*Delivery{},
			}
			progress := Progress{State: Pending, Retries: row.failures, LastError: row.lastError}
			if row.dead {
				progress.State, progress.DeadLetter = Dead, deadletters.ID(system.Style, name, row.seq)
			} else if row.failures > 0 && row.waitingAgain {
				progress.State = Retrying
			}
			if row.received {
				if progress.State == Pending {
					progress.State = Queued
				}
				parked[place{name, event.ID}] = progress
				event.Outbox.finish(row.created, row.created)
				foreign = append(foreign, event)
				continue
			}
			event.Outbox = progress
			if row.published != nil {
				event.Outbox.finish(row.created, *row.published)
				if row.waitingAgain {
					event.Outbox.State = progress.State
				}
			}
			all = append(all, event)
		}
	}
	for _, event := range foreign { // known only from a consumer's copy
		if !slices.ContainsFunc(all, func(known *Event) bool { return known.ID == event.ID }) {
			all = append(all, event)
		}
	}
	slices.SortFunc(all, func(a, b *Event) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return all, parked
}

func withoutToken(data json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(data, &fields) != nil || fields["payment_token"] == nil {
		return data
	}
	fields["payment_token"] = json.RawMessage(`"(hidden)"`)
	hidden, _ := json.Marshal(fields) // it was JSON a moment ago
	return hidden
}

func deliver(system *client.System, event *Event, handled map[place]inboxRow, parked map[place]Progress) {
	for _, subscriber := range system.Topology.Subscribers(event.Type) {
		handler, _ := subscriber.HandlerFor(event.Type)
		here := place{subscriber.Name, event.ID}
		delivery := &Delivery{
			Service:  subscriber.Name,
			Handler:  handler.Name,
			Source:   projectPath(handler.Source),
			Progress: parked[here],
			Emitted:  []*Event{},
		}
		if row, ok := handled[here]; ok {
			if event.Outbox.At.IsZero() { // handled before the forwarder could mark it
				event.Outbox.finish(event.CreatedAt, row.handled)
			}
			delivery.finish(event.Outbox.At, row.handled)
			delivery.Duplicates = row.duplicates
		} else if delivery.State == "" {
			delivery.State = Queued
			if event.Outbox.State != Done {
				delivery.State = Pending
			}
		}
		event.Deliveries = append(event.Deliveries, delivery)
	}
}

// projectPath drops the folder in which the binary was built.
func projectPath(source string) string {
	if at := strings.LastIndex(source, "/services/"); at >= 0 {
		return source[at+1:]
	}
	return path.Base(source)
}

// link hangs each event under the delivery that emitted it.
func (t *Trace) link(all []*Event) {
	linked := map[string]*Event{}
	for len(all) > 0 {
		// Causes go first. Should foreign events name each other in a circle, the oldest does.
		next := max(0, slices.IndexFunc(all, func(event *Event) bool {
			return !slices.ContainsFunc(all, func(other *Event) bool { return other.ID == event.CausationID })
		}))
		event := all[next]
		all = slices.Delete(all, next, next+1)
		cause := linked[event.CausationID]
		linked[event.ID] = event
		if cause == nil {
			t.Events = append(t.Events, event)
			continue
		}
		at := slices.IndexFunc(cause.Deliveries, func(d *Delivery) bool { return d.Service == event.Service })
		if at < 0 { // a workflow hears of a reply as its activity's result, not from a queue
			at = len(cause.Deliveries)
			heard := &Delivery{Service: event.Service, Handler: "workflow"}
			heard.finish(cause.CreatedAt, event.CreatedAt)
			cause.Deliveries = append(cause.Deliveries, heard)
		}
		cause.Deliveries[at].Emitted = append(cause.Deliveries[at].Emitted, event)
	}
}
