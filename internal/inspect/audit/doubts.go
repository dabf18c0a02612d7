package audit

import (
	"context"
	"errors"

	"github.com/lib/pq"

	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/status"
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
func (d *doubts) note(ctx context.Context, f Facts) error {
	switch {
	case f.Status == "":
		d.unknown = append(d.unknown, string(f.ID))
	case !f.finished() && !d.inFlight:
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
	return scan(ctx, d.system, ids, func(f Facts) error {
		if f.Status == "" && (f.ChargedCents != f.RefundedCents || f.Shipped || len(f.Emails) > 0) {
			d.report.Add(NoSuchOrder, f.ID, "no such order, yet %d cents charged, shipped %t, %s",
				f.ChargedCents, f.Shipped, term.Count(len(f.Emails), "e-mail"))
		}
		return nil
	})
}

func (d *doubts) settleUnfinished(ctx context.Context) error {
	ids, stuckBefore := d.unfinished, d.report.Counts[Stuck]
	if len(ids) == 0 {
		return nil
	}
	d.unfinished = nil
	err := d.report.judgeUnfinished(ctx, d.system, ids)
	d.inFlight = d.report.Counts[Stuck] == stuckBefore && status.ReadSystem(ctx, d.system).UnderWay() >= chunkSize
	return err
}
