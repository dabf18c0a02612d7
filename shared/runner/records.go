package runner

import (
	"slices"
	"strings"
	"uuid"

	"orderflow/shared/events"
	"orderflow/shared/journal"
	"orderflow/shared/telemetry"
)

// records turns a batch's outcomes into the events to publish and the entries for the journal.
func (s *store) records(batch []job) (emitted []events.Envelope[events.Event], entries []journal.Entry) {
	for _, j := range batch {
		if j.Duplicate || j.Outcome.Refusal != nil {
			continue
		}
		entry := journal.Entry{Step: j.Name, Effect: string(j.Outcome.Effect), Words: j.Outcome.Words}
		own := map[string]*journal.Entry{} // one for each subject that the step is about
		if j.Cause != nil {
			entry.Cause = *j.Cause
			own[j.Cause.Subject] = new(entry)
		} else if j.Input != nil {
			own[j.Input.Subject()] = new(entry)
		}
		for _, event := range j.Outcome.Emitted {
			envelope := events.Wrap(uuid.NewV7().String(), s.service.Name, event)
			envelope.CausationID = entry.Cause.ID
			envelope.TraceParent, envelope.TraceState = telemetry.TraceOf(j.ctx)
			emitted = append(emitted, envelope)

			if own[envelope.Subject] == nil {
				own[envelope.Subject] = new(entry)
			}
			about := own[envelope.Subject]
			about.Emitted = strings.TrimSpace(about.Emitted + " " + envelope.ID)
			if about.Step == "" {
				about.Step = s.onlyTriggerOf(event)
			}
		}
		for subject, about := range own {
			about.Cause.Subject = subject
			entries = append(entries, *about)
		}
	}
	return emitted, entries
}

// onlyTriggerOf names what began a plain transaction, where only one trigger can have.
func (s *store) onlyTriggerOf(event events.Event) (name string) {
	for _, trigger := range s.service.Triggers {
		emitsIt := slices.ContainsFunc(trigger.Emits, func(e events.Event) bool { return e.Type() == event.Type() })
		if emitsIt && trigger.Work(nil).Rule == nil {
			if name != "" {
				return ""
			}
			name = trigger.Name
		}
	}
	return name
}
