package audit

import (
	"context"
	"fmt"

	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/status"
	"orderflow/kit"
)

// chunkSize bounds the ids that wait for a second look, and so the audit's memory.
const chunkSize = 200

// doubts holds the findings that need a second look, because the databases are read at slightly different moments:
// subjects that seem to break an invariant, and subjects that may have stopped.
type doubts struct {
	report              *Report
	system              *client.System
	expect              Expectation
	suspect, unfinished []string
	// inFlight is set once a whole chunk was found moving, in a backlog. The younger subjects are behind it.
	inFlight bool
}

func (d *doubts) verdict(w kit.World, id string) kit.Verdict {
	v := d.system.Spec.Judge(w, id)
	if v.Exists && d.expect != nil {
		v.Violations = append(v.Violations, d.expect(w, id, v.Outcome)...)
	}
	return v
}

// judge counts a subject, and keeps its id if it is in doubt. It looks again once there is a chunk of them.
func (d *doubts) judge(ctx context.Context, id string, w kit.World) error {
	v := d.verdict(w, id)
	if v.Violations != nil {
		d.suspect = append(d.suspect, id)
	}
	if v.Exists {
		d.report.count(v.Outcome)
		if v.Outcome == "" && !d.inFlight && d.system.Spec.Description(w, id).Awaits == "" {
			d.unfinished = append(d.unfinished, id)
		}
	}
	if len(d.suspect) == chunkSize || len(d.unfinished) == chunkSize {
		return d.settle(ctx)
	}
	return nil
}

// settle looks again at all that are in doubt.
func (d *doubts) settle(ctx context.Context) error {
	if err := d.settleSuspects(ctx); err != nil {
		return err
	}
	return d.settleUnfinished(ctx)
}

// settleSuspects reads each until two readings agree. Its rows were then all there at one moment, between the two.
func (d *doubts) settleSuspects(ctx context.Context) error {
	const maxReadings = 50
	before := map[string]string{}
	for reading := 0; len(d.suspect) > 0; reading++ {
		if reading == maxReadings {
			return fmt.Errorf("%s cannot be judged, because its rows change all the time", d.suspect[0])
		}
		ids := d.suspect
		d.suspect = nil
		if err := d.system.Scan(ctx, ids, func(id string, rows kit.States) error {
			var now string
			for _, state := range rows {
				now += state.Fingerprint()
			}
			if now != before[id] {
				before[id], d.suspect = now, append(d.suspect, id)
				return nil
			}
			w := d.system.World(rows)
			v := d.verdict(w, id)
			d.report.addAbout(id, d.system.Spec.Description(w, id), v)
			return kit.BadChecks(v.Violations)
		}); err != nil {
			return err
		}
	}
	return nil
}

func (d *doubts) settleUnfinished(ctx context.Context) error {
	ids, stuckBefore := d.unfinished, d.report.Counts[kit.Stuck]
	if len(ids) == 0 {
		return nil
	}
	d.unfinished = nil
	err := d.report.judgeUnfinished(ctx, d.system, ids)
	d.inFlight = d.report.Counts[kit.Stuck] == stuckBefore && status.ReadSystem(ctx, d.system).UnderWay() >= chunkSize
	return err
}
