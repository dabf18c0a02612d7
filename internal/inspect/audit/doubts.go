package audit

import (
	"context"
	"errors"

	"github.com/lib/pq"

	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/status"
	"orderflow/internal/saga"
)

// chunkSize bounds the ids that wait for a second look, and so the audit's memory.
const chunkSize = 200

// doubts holds the findings that need a second look, because the tables are read at slightly
// different moments: ids that orders did not know, and orders that may have stopped.
type doubts struct {
	report              *Report
	system              *client.System
	unknown, unfinished pq.StringArray
	// inFlight is set once a whole chunk was found moving, in a backlog. The younger orders are behind it.
	inFlight bool
}

// note keeps an id if it is in doubt, and looks again once there is a chunk of them.
func (d *doubts) note(ctx context.Context, f saga.Facts) error {
	switch {
	case f.Order.Status == "":
		d.unknown = append(d.unknown, string(f.ID))
	case !f.Finished() && f.Awaits == "" && !d.inFlight:
		d.unfinished = append(d.unfinished, string(f.ID))
	}
	switch {
	case len(d.unknown) == chunkSize:
		return d.settleUnknown(ctx)
	case len(d.unfinished) == chunkSize:
		return d.settleUnfinished(ctx)
	}
	return nil
}

// settle looks again at whatever is left.
func (d *doubts) settle(ctx context.Context) error {
	return errors.Join(d.settleUnknown(ctx), d.settleUnfinished(ctx))
}

func (d *doubts) settleUnknown(ctx context.Context) error {
	ids := d.unknown
	if len(ids) == 0 {
		return nil
	}
	d.unknown = nil
	return d.system.Scan(ctx, ids, func(f saga.Facts) error {
		if f.Order.Status == "" {
			d.system.Saga.Judge(f, d.report.About(f))
		}
		return nil
	})
}

func (d *doubts) settleUnfinished(ctx context.Context) error {
	ids, stuckBefore := d.unfinished, d.report.Counts[saga.Stuck]
	if len(ids) == 0 {
		return nil
	}
	d.unfinished = nil
	err := d.report.judgeUnfinished(ctx, d.system, ids)
	d.inFlight = d.report.Counts[saga.Stuck] == stuckBefore && status.ReadSystem(ctx, d.system).UnderWay() >= chunkSize
	return err
}
