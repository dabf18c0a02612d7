package trace

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/client"
	"orderflow/kit"
	"orderflow/shared/inbox"
	"orderflow/shared/journal"
	"orderflow/shared/service"
	"orderflow/shared/work"
)

// assemble makes the timeline and the tree of what the services recorded.
func (t *Trace) assemble(system *client.System, all map[string]*records) {
	topology := system.Topology()
	t.collect(system, topology, all)
	for _, svc := range topology.Services {
		t.Lanes = append(t.Lanes, svc.Name)
		for _, entry := range all[svc.Name].journal {
			if entry.Effect != journal.Discarded {
				t.addRecorded(svc, entry)
			}
		}
	}
	for _, event := range t.all {
		for _, svc := range topology.Services {
			t.addDelivery(event, svc, all[svc.Name].inbox)
		}
	}
	for _, event := range t.all {
		t.findSender(event)
	}
	t.sort()
	t.link()
	for _, event := range t.all {
		event.Unsubscribed = len(event.Deliveries) == 0 && topology.Subscribers(event.Type) == nil
	}
	for _, step := range t.Steps {
		step.NoteUnsubscribed(topology)
	}
}

// NoteUnsubscribed adds a note for each of the step's events that no service subscribes to.
func (s *Step) NoteUnsubscribed(topology service.Topology) {
	for _, emitted := range s.Emits {
		if topology.Subscribers(emitted) == nil {
			s.Notes = append(s.Notes, "no service subscribes to "+emitted)
		}
	}
}

func (t *Trace) addRecorded(svc service.Service, entry journal.Entry) {
	step := &Step{
		Service: svc.Name, Handler: entry.Step, State: Done, At: entry.At, Did: entry.Words,
		Ignored: entry.Effect == string(work.Unchanged), Compensates: entry.Effect == string(work.Undone),
	}
	if entry.Cause.ID != "" {
		step.Event = t.event(entry.Cause)
		if d := step.Event.at(svc); d.State != Done { // it may come again after its inbox row was pruned
			step.Delivery, d.Handler, d.Did, d.Ignored = d, step.Handler, step.Did, step.Ignored
			d.finish(step.Event.Outbox.At, entry.At)
		}
	}
	for _, event := range t.all {
		if event.Service == svc.Name && slices.Contains(strings.Fields(entry.Emitted), event.ID) {
			step.sends(event)
		}
	}
	t.Steps = append(t.Steps, step)
}

func (s *Step) sends(event *Event) { s.Emitted, event.sentBy = append(s.Emitted, event), s }

// addDelivery completes an event's delivery to a service, and adds its step if the journal has none.
func (t *Trace) addDelivery(event *Event, svc service.Service, handled []inboxRow) {
	_, subscribes := svc.HandlerFor(event.Type)
	got := slices.ContainsFunc(event.Deliveries, func(d *Delivery) bool { return d.Service == svc.Name })
	if !subscribes && !got {
		return
	}
	d := event.at(svc)
	recorded := d.State == Done
	d.Retries, d.LastError, d.DeadLetter = d.failing.Retries, d.failing.LastError, d.failing.DeadLetter
	for _, row := range handled {
		old := row.source == inbox.AnySource
		if row.eventID == event.ID && (old || row.source == event.Service) {
			d.Duplicates = row.duplicates
			if old && !recorded {
				d.finish(event.Outbox.At, row.handled)
			}
		}
	}
	switch failed := d.failing.State; {
	case d.State == Done:
	case failed == Retrying || failed == Dead || failed == Discarded:
		d.State = failed
	case !subscribes: // a replay has passed it on
		event.Deliveries = slices.DeleteFunc(event.Deliveries, func(other *Delivery) bool { return other == d })
		return
	case event.Outbox.State == Done || failed == Pending:
		d.State = Queued
	default:
		d.State = Pending
	}
	if !recorded {
		t.Steps = append(t.Steps,
			&Step{Service: svc.Name, Handler: d.Handler, State: d.State, At: d.At, Event: event, Delivery: d})
	}
}

// findSender gives a step to an event that no journal entry names: an old one, or a workflow's command.
func (t *Trace) findSender(event *Event) {
	if event.sentBy != nil || !slices.Contains(t.Lanes, event.Service) {
		return
	}
	var cause *Event
	if i := slices.IndexFunc(t.all, func(e *Event) bool { return e.ID == event.CausationID }); i >= 0 {
		cause = t.all[i]
	}
	for _, step := range t.Steps {
		if cause != nil && event.InOutbox && step.Event == cause && step.Service == event.Service && step.Did == "" {
			step.sends(event)
			return
		}
	}
	step := &Step{Service: event.Service, State: Done, Event: cause}
	if event.InOutbox {
		step.At = event.CreatedAt
	} else if t.Style == kit.Temporal && event.Service == kit.Coordinator {
		step.Handler = "workflow"
	}
	step.sends(event)
	t.Steps = append(t.Steps, step)
}

// sort orders the steps by their clocks, except that no effect comes before its cause.
func (t *Trace) sort() {
	never := time.Now().AddDate(1, 0, 0)
	var when func(step *Step, depth int) time.Time
	when = func(step *Step, depth int) time.Time {
		at := step.At
		if step.State != Done {
			at = never
		}
		if step.Event != nil && step.Event.sentBy != nil && depth < 50 { // foreign events may form a circle
			if cause := when(step.Event.sentBy, depth+1); !at.After(cause) {
				at = cause.Add(1)
			}
		}
		return at
	}
	slices.SortStableFunc(t.Steps, func(a, b *Step) int { return when(a, 0).Compare(when(b, 0)) })
}

var notInKey = regexp.MustCompile(`[^a-z0-9]+`)

// link numbers the steps, fills in what they show of their events, and hangs each event under its cause.
func (t *Trace) link() {
	seen := map[string]int{}
	for i, step := range t.Steps {
		key := strings.Trim(notInKey.ReplaceAllString(strings.ToLower(step.Service+" "+step.Handler), "-"), "-")
		if seen[key]++; seen[key] > 1 {
			key = fmt.Sprint(key, "-", seen[key])
		}
		step.Number, step.Key, step.Emits, step.Notes = i+1, key, []string{}, []string{}
		if heard := step.Event; heard != nil {
			step.Heard, step.From, step.Command = heard.Type, heard.Service, heard.Service == kit.Coordinator
			if heard.sentBy != nil {
				step.Cause = heard.sentBy.Key
			}
		}
		for _, event := range step.Emitted {
			step.Emits = append(step.Emits, event.Type)
		}
		if step.Delivery != nil {
			step.Notes = step.Delivery.notes()
		}
	}
	for _, event := range t.all {
		sender := event.sentBy
		if sender == nil || sender.Event == nil || sender.Cause == "" && sender.Event.sentBy != nil {
			t.Events = append(t.Events, event)
			continue
		}
		d := sender.Event.at(service.Service{Name: sender.Service})
		d.Emitted, d.Handler, d.State = append(d.Emitted, event), cmp.Or(d.Handler,
			sender.Handler), cmp.Or(d.State, Done)
	}
}

func (d *Delivery) notes() []string {
	notes := []string{}
	if d.Retries > 0 {
		notes = append(notes, term.Count(d.Retries, "failure"))
	}
	if d.Duplicates > 0 {
		notes = append(notes, term.Count(d.Duplicates, "duplicate")+" dropped")
	}
	return notes
}
