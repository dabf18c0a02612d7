package verify

import (
	"fmt"
	"slices"

	"orderflow/internal/saga"
	"orderflow/shared/table"
)

// Verb is a sort of move.
type Verb string

// A delivery commits at once, unless its handler calls the gateway. Then the answer is committed, or lost.
const (
	deliver Verb = "deliver"
	commit  Verb = "commit"
	lose    Verb = "lose"
	request Verb = "request"
)

// maxOpen is the most calls that one handler has open.
const maxOpen = 2

type move struct {
	verb   Verb
	action uint16
}

// moves appends all that can happen next.
func (m *Machine) moves(w world, all []move) []move {
	for i, held := range w.open {
		if held != 0 && (i == 0 || held != w.open[i-1]) {
			all = append(all, move{commit, held - 1}, move{lose, held - 1})
		}
	}
	for bit, id := range m.deliveries {
		if w.sent.has(bit) && (!m.call(w, id).needed || !m.busy(w, m.actions[id])) {
			all = append(all, move{deliver, id})
		}
	}
	for _, id := range m.requests {
		if a := m.actions[id]; a.outside.Possible(m.verdict(w).facts[a.order]) {
			all = append(all, move{request, id})
		}
	}
	return all
}

func (m *Machine) busy(w world, a *action) bool {
	open := 0
	for _, held := range w.open {
		if held != 0 && m.actions[held-1].handler.Rule == a.handler.Rule {
			open++
		}
	}
	return open == maxOpen
}

// sure says whether a move is bound to happen in the end, unlike a copy, a loss or a customer's cancel.
func (m *Machine) sure(w world, mv move) bool {
	a := m.actions[mv.action]
	return mv.verb == commit || (mv.verb == deliver && w.owed.has(a.message)) || (mv.verb == request && a.outside.Due)
}

// after returns the world that a move leads to.
func (m *Machine) after(w world, mv move) world {
	a := m.actions[mv.action]
	switch mv.verb {
	case deliver:
		if c := m.call(w, mv.action); c.needed {
			w.states[len(m.Parts)-1] = c.ledger
			if c.answered {
				w.open[len(w.open)-1] = c.commit + 1
			}
			return w.tidied()
		}
	case commit, lose:
		w.open[slices.Index(w.open[:], mv.action+1)] = 0
		if w = w.tidied(); mv.verb == lose {
			return w
		}
	}
	e := m.effect(w, mv.action)
	if mv.verb != request {
		w.owed.clear(a.message)
	}
	w.states[a.part], w.sent, w.owed = e.state, w.sent.with(e.sends), w.owed.with(e.sends)
	return w
}

func (w world) tidied() world {
	slices.Sort(w.open[:])
	slices.Reverse(w.open[:])
	return w
}

// commits says whether a move runs a rule of its service.
func (m *Machine) commits(w world, mv move) bool {
	return mv.verb != lose && (mv.verb != deliver || !m.call(w, mv.action).needed)
}

// failure is the error that would make a move's message a dead letter, or "".
func (m *Machine) failure(w world, mv move) string {
	if !m.commits(w, mv) {
		return ""
	}
	if mv.verb == deliver && m.call(w, mv.action).failure != "" {
		return m.call(w, mv.action).failure
	}
	return m.effect(w, mv.action).failure
}

// verdict is what the invariants say of the parts' states.
type verdict struct {
	facts      []saga.Facts
	finished   bool
	violations []Finding
}

// Finding is one broken invariant.
type Finding struct {
	Kind   saga.Kind `json:"kind"`
	Detail string    `json:"detail"`
}

func (m *Machine) verdict(w world) *verdict {
	if known := m.verdicts[w.states]; known != nil {
		return known
	}
	v := &verdict{finished: true}
	find := func(kind saga.Kind, format string, args ...any) {
		v.violations = append(v.violations, Finding{kind, fmt.Sprintf(format, args...)})
	}
	states := make([]*table.State, len(m.Parts))
	for i := range states {
		states[i] = m.states[w.states[i]]
	}
	shelf := saga.Shelf{SKU: sku, Supplied: m.Scenario.Stock, Available: m.available(w)}
	for _, id := range m.Orders {
		facts := m.Saga.FactsIn(m.Parts, states, id)
		m.Saga.Judge(facts, find)
		v.facts, v.finished = append(v.facts, facts), v.finished && facts.Finished()
		if taken := m.Saga.Model.Taken(facts); taken != nil {
			shelf.Taken += taken.Items[0].Quantity
		}
	}
	shelf.Judge(find)
	m.verdicts[w.states] = v
	return v
}

// available is how many books are on the shelf.
func (m *Machine) available(w world) int64 {
	stockroom := m.states[w.states[slices.Index(m.Parts, m.Saga.Stockroom)]]
	shelf, _ := m.Saga.Model.Shelves(stockroom).Get(sku)
	return shelf.Available
}
