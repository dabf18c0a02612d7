package verify

import (
	"fmt"
	"slices"

	"orderflow/kit"
)

func (m *Machine) rows(w *world) kit.States {
	rows := make(kit.States, len(w.tables))
	for i, id := range w.tables {
		rows[i] = m.states[id]
	}
	return rows
}

// about returns the World of System.Always.
func (m *Machine) about(w *world, subject string) kit.World {
	return m.World(m.rows(w).Only(subject))
}

// overall returns the World of System.Overall.
func (m *Machine) overall(w *world) kit.World {
	return m.World(m.rows(w).Spanning())
}

// verdict is what the System says of a world's tables.
type verdict struct {
	violations []kit.Violation
	// outcomes has each subject that must finish.
	outcomes []outcome
	allowed  map[*kit.Request]bool
}

type outcome struct{ subject, word string }

func (m *Machine) verdict(w *world) *verdict {
	m.key = pack(m.key[:0], w.tables)
	if known := m.verdicts[string(m.key)]; known != nil {
		return known
	}
	v := &verdict{}
	m.verdicts[string(m.key)], m.size = v, m.size+300
	stored := m.rows(w).Subjects()
	for _, subject := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(stored, m.Subjects)))) {
		var judged kit.Verdict
		if slices.Contains(stored, subject) { // an audit sees no other
			judged = m.System.Judge(m.about(w, subject), subject)
		}
		v.violations = append(v.violations, judged.Violations...)
		if judged.Exists || slices.Contains(m.Subjects, subject) {
			v.outcomes = append(v.outcomes, outcome{subject, judged.Outcome})
		}
	}
	v.violations = append(v.violations, kit.Violations(func() error {
		m.askWhen(w, v)
		if m.System.Overall == nil {
			return nil
		}
		return m.System.Overall(m.overall(w))
	})...)
	return v
}

func (m *Machine) askWhen(w *world, v *verdict) {
	for _, id := range m.requests {
		if a := m.actions[id]; a.request.When != nil && a.request.When(m.about(w, a.subject), a.subject) {
			if v.allowed == nil {
				v.allowed = map[*kit.Request]bool{}
			}
			v.allowed[a.request] = true
		}
	}
}

func (m *Machine) allows(w *world, request *kit.Request) bool {
	return request.When == nil || m.verdict(w).allowed[request]
}

// ending says how a subject has ended, or returns "".
func (m *Machine) ending(w *world, o outcome) string {
	first := slices.IndexFunc(m.requests, func(id actionID) bool { return m.actions[id].subject == o.subject })
	if o.word == "" && first >= 0 && w.has(refused.of(m.requests[first])) {
		return kit.Refused
	}
	return o.word
}

// rest is how far a world is from its end.
type rest int

const (
	underWay rest = iota
	// ended: every request is made, every message is committed, and every subject has finished.
	ended
	// leftToPlain: all that can run has run, and some work is left that cannot. What follows is not known.
	leftToPlain
)

func (m *Machine) rest(w *world) rest {
	marked := func(wanted mark) bool {
		return slices.ContainsFunc(w.facts, func(f fact) bool { return f.mark() == wanted })
	}
	toBeMade := func(id actionID) bool { return m.actions[id].request.Kind == kit.Do && !w.has(made.of(id)) }
	switch {
	case marked(skipped) && m.goesOn(w):
		return underWay
	case marked(skipped):
		return leftToPlain
	case marked(owed), slices.ContainsFunc(m.requests, toBeMade), m.unfinished(w) != "":
		return underWay
	}
	return ended
}

// unfinished returns the first subject that has not ended, or "".
func (m *Machine) unfinished(w *world) string {
	for _, o := range m.verdict(w).outcomes {
		if m.ending(w, o) == "" {
			return o.subject
		}
	}
	return ""
}

// violations lists what is broken in a world. One that has come to rest must also be what its scenario expects.
func (m *Machine) violations(w *world) (found []kit.Violation) {
	v, rest := m.verdict(w), m.rest(w)
	if v.violations != nil || rest == underWay {
		return v.violations
	}
	for _, o := range v.outcomes {
		switch ending := m.ending(w, o); {
		case !slices.Contains(m.Subjects, o.subject), ending == "":
		case rest == ended, !m.Scenario.MayEnd(ending): // Expect may need the work that could not run
			found = append(found, m.Scenario.Judge(m.about(w, o.subject), o.subject, ending)...)
		}
	}
	if rest != ended {
		return found
	}
	if check := m.Scenario.Afterwards; check != nil {
		found = append(found, kit.Violations(func() error { return check(m.overall(w)) })...)
	}
	if a, t := m.failsForGood(w, func(mv move) bool { return mv.verb == Deliver }); t != nil {
		found = append(found, kit.Unfulfilled(kit.Stuck,
			"if %s arrives at %s late or again, after the end, it fails for good with: %v",
			a.event.Type(), a.service, t))
	}
	return found
}

// failsForGood finds one among some moves that fails and changes nothing, so that each retry would fail too.
func (m *Machine) failsForGood(w *world, among func(move) bool) (*action, *trouble) {
	for _, mv := range m.moves(w, nil) {
		if among(mv) {
			if r, changes := m.try(w, mv); !changes && r.trouble() != nil {
				return m.actions[mv.action], r.trouble()
			}
		}
	}
	return nil, nil
}

// stuck explains a world that cannot end, once all that is sure to happen has happened.
func (m *Machine) stuck(w *world) kit.Violation {
	noun := m.System.SubjectNoun()
	if a, t := m.failsForGood(w, func(mv move) bool { return m.sure(w, mv) }); t != nil {
		what := a.step().name
		if a.event != nil {
			what = a.event.Type()
		}
		return kit.Unfulfilled(kit.Stuck, "%s can never commit %s, which fails with: %v", a.service, what, t)
	}
	switch subject := m.unfinished(w); {
	case subject == "":
		return kit.Unfulfilled(kit.Stuck, "the messages never stop, or one of the scenario's requests is never allowed")
	case !slices.Contains(m.Subjects, subject):
		return kit.Unfulfilled(kit.Stuck, "%q has rows, and never finishes. If it is no %s, say so in System.Exists",
			subject, noun)
	default:
		return kit.Unfulfilled(kit.Stuck, "the %s%s never finishes, unless something that is not sure to come helps, "+
			"such as a duplicate or a cancel", noun, m.number(subject))
	}
}

// number tells a subject from the scenario's others, if there are any.
func (m *Machine) number(subject string) string {
	if at := slices.Index(m.Subjects, subject); at >= 0 && len(m.Subjects) > 1 {
		return fmt.Sprint(" ", at+1)
	}
	return ""
}
