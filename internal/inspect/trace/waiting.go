package trace

import (
	"context"
	"fmt"
	"slices"

	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/status"
	"orderflow/internal/stack/manifest"
)

func (t *Trace) explain(ctx context.Context, system *client.System, state func() *status.System) []string {
	waiting := []string{}
	say := func(format string, args ...any) { waiting = append(waiting, fmt.Sprintf(format, args...)) }
	because := func(service string) string {
		switch {
		case state().Services[service] != nil && !state().Services[service].Up:
			return service + " is down"
		case !state().Servers[manifest.Broker]:
			return "the broker is down"
		}
		return "it is next in line"
	}
	failing := func(event *Event, service string, p Progress) {
		switch p.State {
		case Dead:
			say("%s is a dead letter at %s (%s). An operator must mend the cause, then run `orderflow dlq replay %s`.",
				event.Type, service, p.LastError, p.DeadLetter)
		case Retrying:
			say("%s waits for a retry at %s (%s).", event.Type, service, p.LastError)
		}
	}
	for event := range t.All() {
		failing(event, event.Service, event.Outbox)
		if event.Outbox.State == Pending {
			say("%s waits in the outbox of %s: %s.", event.Type, event.Service, because(event.Service))
		}
		for _, delivery := range event.Deliveries {
			failing(event, delivery.Service, delivery.Progress)
			if delivery.State == Queued && !slices.Contains(t.Unreadable, delivery.Service) {
				say("%s waits in the queue of %s: %s.", event.Type, delivery.Service, because(delivery.Service))
			}
		}
	}
	for _, name := range t.Unreadable {
		say("The database of %s did not answer, so its part is missing here.", name)
	}
	switch {
	case len(waiting) > 0 || t.Order.Status.Final():
	case system.WorkflowRunning(ctx, t.Order.ID):
		say("The order's workflow is waiting in Temporal.")
	default:
		say("Nothing is under way. If this lasts, an event was lost: " +
			"run `orderflow republish`, or the order's deadline will end it.")
	}
	return waiting
}
