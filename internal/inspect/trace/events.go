package trace

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/deadletters"
	"orderflow/shared/events"
	"orderflow/shared/journal"
	"orderflow/shared/service"
)

// event finds the event with this source and id, and adds it if it is new.
func (t *Trace) event(head events.Head) *Event {
	for _, known := range t.all {
		if known.ID == head.ID && known.Service == head.Source {
			return known
		}
	}
	added := &Event{
		ID: head.ID, Type: head.Type, Service: head.Source, CausationID: head.CausationID, CreatedAt: head.Time,
		Outbox: Progress{State: Done}, Deliveries: []*Delivery{},
	}
	t.all = append(t.all, added)
	return added
}

// at finds the event's delivery to a service, and adds it if it is new.
func (e *Event) at(svc service.Service) *Delivery {
	for _, known := range e.Deliveries {
		if known.Service == svc.Name {
			return known
		}
	}
	handler, _ := svc.HandlerFor(e.Type)
	added := &Delivery{
		Service: svc.Name,
		Handler: handler.Name,
		Source:  projectPath(handler.Source),
		Emitted: []*Event{},
	}
	e.Deliveries = append(e.Deliveries, added)
	return added
}

// collect finds the events: in their senders' outboxes, and else in their consumers' outboxes and journals.
func (t *Trace) collect(system *client.System, topology service.Topology, all map[string]*records) {
	for _, svc := range topology.Services {
		for _, row := range all[svc.Name].outbox {
			event := t.event(row.Head)
			event.Data = deadletters.WithoutSecrets(row.Data)
			progress := Progress{State: Pending, Retries: row.failures, LastError: row.lastError}
			if row.dead {
				progress.State, progress.DeadLetter = Dead, deadletters.ID(system.Style, svc.Name, row.seq)
			} else if row.failures > 0 && row.waitingAgain {
				progress.State = Retrying
			}
			if row.received {
				event.CreatedAt = cmp.Or(event.CreatedAt, row.created)
				event.at(svc).failing = progress
				continue
			}
			event.CreatedAt, event.Outbox, event.InOutbox = row.created, progress, true
			if row.published != nil {
				event.Outbox.finish(row.created, *row.published)
				event.republished = *cmp.Or(row.lastPublished, new(time.Now()))
				if row.waitingAgain {
					event.Outbox.State = progress.State
				}
			}
		}
	}
	for _, svc := range topology.Services {
		for _, entry := range all[svc.Name].journal {
			if entry.Cause.ID == "" {
				continue
			}
			event := t.event(entry.Cause)
			switch {
			case entry.Effect != journal.Discarded:
			case entry.At.Before(event.republished):
			case entry.Step == deadletters.Publish:
				event.Outbox.State = Discarded
			case event.at(svc).failing.State == "":
				event.at(svc).failing.State = Discarded
			}
		}
	}
	slices.SortStableFunc(t.all, func(a, b *Event) int { return a.CreatedAt.Compare(b.CreatedAt) })
}

// projectPath drops the folder in which the binary was built. Outside this project it keeps the package's own.
func projectPath(source string) string {
	for _, top := range []string{"/services/", "/examples/"} {
		if at := strings.LastIndex(source, top); at >= 0 {
			return source[at+1:]
		}
	}
	if folder, file := path.Split(source); folder != "" {
		return path.Join(path.Base(folder), file)
	}
	return source
}
