package audit

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/status"
	"orderflow/internal/inspect/trace"
	"orderflow/kit"
	"orderflow/shared/reconnect"
)

const lookInterval = time.Second

// judgeUnfinished reports the subjects whose traces are stalled, at the same point, in two looks.
func (r *Report) judgeUnfinished(ctx context.Context, system *client.System, ids []string) error {
	first := stalled(ctx, system, ids)
	if len(first) == 0 || !reconnect.Pause(ctx, lookInterval) {
		return ctx.Err()
	}
	ids = slices.Collect(maps.Keys(first))
	second := stalled(ctx, system, ids)
	return system.Scan(ctx, ids, func(id string, rows kit.States) error {
		t, w := second[id], system.World(rows)
		if t != nil && slices.Equal(t.Waiting, first[id].Waiting) && system.Spec.Judge(w, id).Outcome == "" {
			stuck := kit.Unfulfilled(kit.Stuck, "%s. %s", t.Status, strings.Join(t.Waiting, " "))
			verdict := kit.Verdict{Exists: true, Violations: []kit.Violation{stuck}}
			r.addAbout(id, system.Spec.Description(w, id), verdict)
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
