package verify

import (
	"slices"

	"orderflow/kit"
	"orderflow/shared/service"
)

// Verb is a sort of move.
type Verb string

// The verbs.
const (
	// Deliver makes the handler's call, if it has one, and commits its rule.
	Deliver Verb = "deliver"
	// Call makes only the call. Its answer is late, or is lost if no Commit follows.
	Call Verb = "call"
	// Commit runs the rule with the answer of an earlier call.
	Commit Verb = "commit"
	// Arrive lets the request of an earlier call reach its fake, when nobody waits for the answer any more.
	Arrive  Verb = "arrive"
	Request Verb = "request"
)

// maxRepeats is how often one request may have an effect, in a system that relies on its inbox. Without a limit, a
// request that repeats an event could pile up messages for ever. One that is Sure may change rows any number of times,
// since a subject may need it to.
const maxRepeats = 2

type move struct {
	verb   Verb
	action actionID
}

// moves appends all that can happen next.
func (m *Machine) moves(w *world, all []move) []move {
	for i, f := range w.facts {
		id, a := f.action(), m.actions[f.action()]
		switch {
		case i > 0 && f == w.facts[i-1], a.handler.Rule == nil: // the latter is a request, or a plain handler
		case f.mark() == owed, f.mark() == sent && !w.has(owed.of(id)):
			all = append(all, move{Deliver, id})
			if a.handler.Call == nil || !m.passesInbox(w, id) {
				continue
			}
			if c := m.call(w, id); c.fakes != nil && c.trouble == nil {
				all = append(all, move{Call, id})
			}
		case f.mark() == inTransit:
			now := m.call(w, a.delivery) // if that sends the same request, Deliver and Call cover it
			if (now.fakes == nil || now.request != id) &&
				!slices.Equal(m.call(w, id).tables, w.tables[m.firstFake:]) {
				all = append(all, move{Arrive, id})
			}
		case f.mark() == held:
			if now := m.call(w, a.delivery); a.fakes != nil || now.trouble != nil || now.answer != id {
				all = append(all, move{Commit, id}) // otherwise it is the same as Deliver
			}
		}
	}
	for _, id := range m.requests {
		request, times := m.actions[id].request, w.count(made.of(id))
		if times < maxRepeats && !w.has(refused.of(id)) && m.allows(w, request) {
			all = append(all, move{Request, id})
		}
		if request.Kind == kit.Do && times == 0 { // the later ones wait for it
			break
		}
	}
	return all
}

// passesInbox says whether a delivery would reach its rule.
func (m *Machine) passesInbox(w *world, delivery actionID) bool {
	return m.System.SurvivesPruning || w.has(owed.of(delivery))
}

// sure says whether a move is bound to happen in the end, unlike a duplicate, a late answer or a customer's cancel.
func (m *Machine) sure(w *world, mv move) bool {
	if request := m.actions[mv.action].request; request != nil {
		return request.Sure || (request.Kind == kit.Do && !w.has(made.of(mv.action)))
	}
	return mv.verb == Deliver && w.has(owed.of(mv.action))
}

// try returns what a move would do, and whether it would change the world.
func (m *Machine) try(w *world, mv move) (_ result, changes bool) {
	var next world
	next.become(w)
	r := m.make(&next, mv)
	return r, !next.equal(w)
}

// goesOn says whether a move that is sure to happen would change the world.
func (m *Machine) goesOn(w *world) bool {
	return slices.ContainsFunc(m.moves(w, nil), func(mv move) bool {
		if !m.sure(w, mv) {
			return false
		}
		_, changes := m.try(w, mv)
		return changes
	})
}

// result is what a move has done. Either part is nil if the move had none.
type result struct {
	call *answered
	rule *effect
}

func (r result) trouble() *trouble {
	if r.rule != nil {
		return r.rule.trouble
	}
	if r.call != nil {
		return r.call.trouble
	}
	return nil
}

// make changes w to the world that a move leads to.
func (m *Machine) make(w *world, mv move) (r result) {
	id, a := mv.action, m.actions[mv.action]
	switch {
	case mv.verb == Request:
		r.rule = m.request(w, id)
	case mv.verb == Commit:
		if a.fakes != nil {
			w.remove(held.of(id))
		}
		r.rule = m.commit(w, id)
	case a.handler.Call == nil:
		r.rule = m.commit(w, id)
	default:
		r.call = m.call(w, id)
		copy(w.tables[m.firstFake:], r.call.tables)
		switch {
		case mv.verb == Arrive, r.call.trouble != nil, !m.passesInbox(w, id): // the call runs before deduplication
		case mv.verb == Call:
			w.addOnce(held.of(r.call.answer))
		default:
			r.rule = m.commit(w, r.call.answer)
		}
	}
	return r
}

func (m *Machine) request(w *world, id actionID) *effect {
	a := m.actions[id]
	e, first := m.effect(w, id), a.request.Kind == kit.Do && !w.has(made.of(id))
	counts := e.sends != nil
	if e.state != w.tables[a.place] {
		counts = !a.request.Sure
	}
	if first || (counts && !m.System.SurvivesPruning) {
		w.add(made.of(id))
	}
	if first && e.outcome.Refusal != nil {
		w.add(refused.of(id))
	}
	m.apply(w, a, e)
	return e
}

// commit runs the rule of a delivery or of an answer. A message whose rule fails stays owed.
func (m *Machine) commit(w *world, id actionID) *effect {
	a, e := m.actions[id], m.effect(w, id)
	if e.trouble != nil {
		return e
	}
	if w.remove(owed.of(a.delivery)); a.handler.AfterCommit != nil {
		w.addOnce(skipped.of(a.delivery))
	}
	if !m.System.SurvivesPruning { // the inbox now keeps the event's other answers out
		for _, answer := range m.actions[a.delivery].answers {
			w.remove(held.of(answer))
		}
	}
	m.apply(w, a, e)
	return e
}

func (m *Machine) apply(w *world, a *action, e *effect) {
	w.tables[a.place] = e.state
	for _, id := range e.sends {
		switch to := m.actions[id]; {
		case to.handler.Rule == nil:
			if to.matters {
				w.addOnce(skipped.of(id))
			}
		case m.System.SurvivesPruning: // it may come any number of times, so there is nothing to count
			w.addOnce(owed.of(id))
			w.addOnce(sent.of(id))
		case to.handler.Call == nil: // a rule sees only the data, so it is enough to count such events
			w.add(owed.of(id))
		default:
			for w.has(sent.of(id)) {
				id = m.twinOf(id)
			}
			w.add(owed.of(id))
			w.add(sent.of(id))
		}
	}
}

// matters says whether a handler can change a row that the System reads, itself or through the events that it may emit.
// A plain handler that cannot is left out with no loss.
func (m *Machine) matters(name string, h service.Handler, seen map[step]bool) bool {
	if seen[step{name, h.Name}] {
		return false
	}
	seen[step{name, h.Name}] = true
	if (h.Call != nil && len(m.Fakes) > 0) ||
		slices.ContainsFunc(m.Tables, func(t kit.Tables) bool { return t.Service == name }) {
		return true
	}
	for _, event := range h.Emits {
		for _, svc := range m.Subscribers(event.Type()) {
			if next, _ := svc.HandlerFor(event.Type()); m.matters(svc.Name, next, seen) {
				return true
			}
		}
	}
	return false
}

// noteCalls adds what a handler's call could leave behind if it began now and then stalled: the request that it would
// send first or, if it would reach no fake, its answer. The rows may change before either has its effect. Neither has
// one until then, so to assume that the call has begun loses no world, and spares the search those in which it has not.
func (m *Machine) noteCalls(w *world) {
	for i := 0; i < len(w.facts); i++ { // what is added has a higher number than its delivery, so it goes further on
		id := w.facts[i].action()
		if w.facts[i].mark() != sent || m.actions[id].handler.Call == nil {
			continue
		}
		switch c := m.call(w, id); {
		case c.fakes != nil:
			w.addOnce(inTransit.of(c.request))
		case c.trouble == nil && m.passesInbox(w, id):
			w.addOnce(held.of(c.answer))
		}
	}
}
