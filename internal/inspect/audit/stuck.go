package audit

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/lib/pq"

	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/status"
	"orderflow/internal/inspect/trace"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/reconnect"
)

// lookInterval is far longer than a message spends between a queue and its consumer, where nobody counts it.
const lookInterval = time.Second

// judgeUnfinished reports the orders that stood still, at the same point, in two looks.
func (r *Report) judgeUnfinished(ctx context.Context, system *client.System, ids pq.StringArray) error {
	first := standingStill(ctx, system, ids)
	if len(first) == 0 || !reconnect.Pause(ctx, lookInterval) {
		return ctx.Err()
	}
	ids = slices.Collect(maps.Keys(first))
	second := standingStill(ctx, system, ids)
	return scan(ctx, system, ids, func(f Facts) error {
		if hops, still := second[string(f.ID)]; still && hops == first[string(f.ID)] && !f.finished() {
			r.Add(Stuck, f.ID, "%s with %s, and nothing of it is in an outbox, queued or dead",
				f.Status, term.Count(len(f.Emails), "e-mail"))
		}
		return nil
	})
}

// standingStill returns the orders with nothing under way, each with the number of its transactions so far.
func standingStill(ctx context.Context, system *client.System, ids []string) map[string]int {
	state := status.ReadSystem(ctx, system)
	still := map[string]int{}
	for _, id := range ids {
		t := trace.ReadRows(ctx, system, orders.Order{ID: events.OrderID(id)})
		hops := t.Hops()
		moving := slices.ContainsFunc(hops, func(hop trace.Hop) bool {
			if hop.Event.Outbox.State != trace.Done {
				return true
			}
			if hop.Delivery == nil || hop.Delivery.State == trace.Done {
				return false
			}
			// Published, not handled, and its consumer has nothing to do: the broker lost it.
			return hop.Delivery.State != trace.Queued || !state.Services[hop.Delivery.Service].Idle()
		})
		if !moving && len(t.Unreadable) == 0 && !system.WorkflowRunning(ctx, t.Order.ID) {
			still[id] = len(slices.DeleteFunc(hops, func(hop trace.Hop) bool { return hop.At.IsZero() }))
		}
	}
	return still
}
