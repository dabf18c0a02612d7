package trace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/status"
	"orderflow/kit"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/reconnect"
	"orderflow/shared/table"
)

// Find takes an id as a person has typed it, and returns its trace from the first of the systems that knows it.
func Find(ctx context.Context, systems []*client.System, typed string) (system *client.System, t *Trace, err error) {
	spellings, err := spell(systems[0].Spec, typed)
	if err != nil {
		return nil, nil, httpapi.Refuse(http.StatusBadRequest, "%v", err)
	}
	var doubtful *client.System // it did not know the id, but not all of its databases answered
	for _, id := range spellings {
		for _, system = range systems {
			switch t, err = Read(ctx, system, id); {
			case httpapi.HasStatus(err, http.StatusNotFound):
			case err != nil || t.known():
				return system, t, err
			default:
				doubtful = cmp.Or(doubtful, system)
			}
		}
	}
	if doubtful != nil {
		t, err = Read(ctx, doubtful, spellings[0])
	}
	return doubtful, t, err
}

// spell returns the ids that a person may mean: the text itself and, if it is a UUID, that in its usual form.
func spell(spec *kit.System, typed string) ([]string, error) {
	if spec != nil && spec.ParseID != nil {
		id, err := spec.ParseID(typed)
		return []string{id}, err
	}
	spellings := []string{strings.TrimSpace(typed)}
	if id, err := httpapi.UUID[string]("", typed); err == nil {
		spellings = slices.Compact(append(spellings, id))
	}
	return spellings, events.CheckSubject(spellings[0])
}

func (t *Trace) known() bool { return t.stored || len(t.Steps) > 0 }

// Read returns a subject's trace, and asks the running parts why anything in it is waiting.
func Read(ctx context.Context, system *client.System, subject string) (*Trace, error) {
	t, err := Look(ctx, system, subject, nil)
	if err == nil && !t.Settled() { // the rows are read again, so that they are no older than the parts' answers
		t, err = Look(ctx, system, subject, status.ReadSystem(ctx, system))
	}
	if err == nil && !t.known() && len(t.Unreadable) == 0 {
		return nil, httpapi.Refuse(http.StatusNotFound,
			"there is no %s %q: no service has an event, a step or a row of it", t.Noun, subject)
	}
	return t, err
}

// Look is Read for a caller that has the system's status already. With none, Waiting says only where things wait.
func Look(ctx context.Context, system *client.System, subject string, state *status.System) (*Trace, error) {
	t := &Trace{
		Style: system.Style, Subject: subject, Noun: system.Noun(), Steps: []*Step{}, Events: []*Event{},
		State: []Holding{},
	}
	all, failures := readRecords(ctx, system, subject)
	if len(failures) == len(all) {
		name := system.Services()[0]
		return nil, fmt.Errorf("the database of %s: %w", name, failures[name])
	}
	t.Unreadable = slices.Sorted(maps.Keys(failures))
	t.assemble(system, all)
	var unjudged error
	if system.Spec != nil {
		unjudged = t.readState(ctx, system)
	}
	t.explain(ctx, system, state, unjudged)
	return t, nil
}

// readState says what each service holds, and what the System makes of that. Its error is why that is not known.
func (t *Trace) readState(ctx context.Context, system *client.System) error {
	rows, failures := system.Rows(ctx, t.Subject)
	for _, name := range system.Layout.Names() {
		var own []*table.State
		for i, tables := range system.Layout.Tables {
			if tables.Service == name {
				own = append(own, rows[i])
			}
		}
		holds := Holds(own, t.Subject)
		if own == nil && t.Style == kit.Temporal && name == kit.Coordinator {
			holds = "nothing of its own: the saga's state is the workflow's history, in Temporal"
		}
		t.State = append(t.State, Holding{name, holds})
	}
	if t.stored = rows.Subjects() != nil; !t.stored {
		return nil
	}
	t.description = system.Spec.Description(system.World(rows), t.Subject)
	t.Status, t.Record = t.description.Status, t.description.Record
	if err := cmp.Or(failures...); err != nil {
		return err
	}
	verdict := system.Spec.Judge(system.World(rows), t.Subject)
	if err := kit.BadChecks(verdict.Violations); err != nil {
		return err
	}
	if t.Outcome, t.unfinished = verdict.Outcome, verdict.Exists && verdict.Outcome == ""; t.unfinished {
		t.Status = cmp.Or(t.Status, "unfinished")
	}
	t.Status = cmp.Or(t.Status, t.Outcome)
	return nil
}

// NoRow is what a service holds that has none of a subject.
const NoRow = "no row"

// Holds says what one service's tables have about a subject. A nil state could not be read.
func Holds(states []*table.State, subject string) string {
	var described []string
	for _, state := range states {
		if state == nil {
			return "not known: its database did not answer"
		}
		if rows := state.Describe(subject); rows != "" {
			described = append(described, rows)
		}
	}
	if len(states) == 0 {
		return "not known: it declares no tables"
	}
	return cmp.Or(strings.Join(described, "; "), NoRow)
}

// Await returns a subject's trace once done accepts it.
func Await(ctx context.Context, system *client.System, id string, done func(*Trace) bool) (*Trace, error) {
	for {
		t, err := Read(ctx, system, id)
		if err != nil || done(t) {
			return t, err
		}
		if !reconnect.Pause(ctx, 50*time.Millisecond) {
			return t, fmt.Errorf("%s %s is %s: %w. %s", t.Noun, id, t.Status, ctx.Err(), strings.Join(t.Waiting, " "))
		}
	}
}
