package audit

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lib/pq"

	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/status"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/saga"
	"orderflow/shared/reconnect"
)

const lookInterval = time.Second

// judgeUnfinished reports the orders whose traces are stalled, at the same point, in two looks.
func (r *Report) judgeUnfinished(ctx context.Context, system *client.System, ids pq.StringArray) error {
	first := stalled(ctx, system, ids)
	if len(first) == 0 || !reconnect.Pause(ctx, lookInterval) {
		return ctx.Err()
	}
	ids = slices.Collect(maps.Keys(first))
	second := stalled(ctx, system, ids)
	return system.Scan(ctx, ids, func(f saga.Facts) error {
		id := string(f.ID)
		if t := second[id]; t != nil && slices.Equal(t.Waiting, first[id].Waiting) && !f.Finished() {
			r.About(f)(saga.Stuck, "%s. %s", f.Order.Status, strings.Join(t.Waiting, " "))
		}
		return nil
	})
}

func stalled(ctx context.Context, system *client.System, ids []string) map[string]*trace.Trace {
	state := status.ReadSystem(ctx, system)
	found := map[string]*trace.Trace{}
	for _, id := range ids {
		if t, err := trace.Look(ctx, system, id, state); err == nil && t.Stalled {
			found[id] = t
		}
	}
	return found
}
