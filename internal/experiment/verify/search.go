package verify

import (
	"context"
	"slices"

	"orderflow/kit"
	"orderflow/shared/failure"
)

const (
	// DefaultMaxStates is where the search of one scenario stops, unless it is told otherwise.
	DefaultMaxStates = 2_000_000
	// bytesPerState bounds the memory too, for a system whose rows or messages grow without end.
	bytesPerState = 500
	leastBytes    = 64 << 20
)

// search is a breadth-first walk, so the first violation that it meets has a shortest story.
type search struct {
	*Machine
	found *Searched
	nodes []node
	// places finds a node by its packed world.
	places map[string]int32
	packed []byte
}

type node struct {
	packed string
	// from and by say how the world was first reached.
	from int32
	by   move
	// sureFrom lists the worlds that reach it by a move that is sure to happen.
	sureFrom []int32
	atRest   bool
}

// Searched is what the search of one scenario has covered.
type Searched struct {
	Style    kit.Style `json:"style"`
	Scenario string    `json:"scenario"`
	States   int       `json:"states"`
	// Complete is false if the search stopped early, at a violation or at its bound.
	Complete bool `json:"complete"`
	// Outcomes are the ways in which a subject was seen to end.
	Outcomes []string `json:"outcomes"`
	// LeftToPlain counts the states in which only a plain handler or an AfterCommit could go on.
	LeftToPlain int `json:"left_to_plain_handlers"`

	// ran has the requests and handlers that have run, and retried those that failed in a way that spends attempts.
	ran, retried map[step]bool
}

// step names a handler or a trigger.
type step struct{ service, name string }

func (a *action) step() step {
	if a.request != nil {
		return step{a.service, a.request.Trigger.Name}
	}
	return step{a.service, a.handler.Name}
}

// Search visits every world that can be reached, up to maxStates, and returns the first violation, if there is one.
func (m *Machine) Search(ctx context.Context, maxStates int, progress func(states int)) (Searched, *Violation, error) {
	found := Searched{
		Style: m.Style, Scenario: m.Scenario.Name, Outcomes: []string{}, ran: map[step]bool{}, retried: map[step]bool{},
	}
	s := &search{Machine: m, found: &found, places: map[string]int32{}}
	violation, err := s.run(ctx, maxStates, progress)
	found.States = len(s.nodes)
	slices.Sort(found.Outcomes)
	return found, violation, err
}

func (s *search) run(ctx context.Context, maxStates int, progress func(int)) (*Violation, error) {
	var w, next world
	var moves []move
	ran := map[actionID]bool{}
	defer func() {
		for id := range ran {
			s.found.ran[s.actions[id].step()] = true
		}
	}()
	w.become(&s.empty)
	s.reach(&w, -1, move{})
	for at := int32(0); int(at) < len(s.nodes); at++ {
		if at%1024 == 0 {
			if progress(len(s.nodes)); ctx.Err() != nil {
				return nil, ctx.Err()
			}
		}
		if len(s.nodes) > maxStates || s.size > max(leastBytes, maxStates*bytesPerState) {
			return nil, nil
		}
		w.unpack([]byte(s.nodes[at].packed))
		if broken := s.violations(&w); broken != nil {
			return s.playTo(at, s.verdict(&w).violations == nil).violation(broken[0]), nil
		}
		s.noteRest(at, &w)
		moves = s.moves(&w, moves[:0])
		for _, mv := range moves {
			next.become(&w)
			t := s.make(&next, mv).trouble()
			if t != nil && t.final {
				p := s.playTo(at, false)
				p.advance(mv)
				return p.violation(p.Violations()[0]), nil
			}
			if t != nil && failure.KindOf(t.error) == failure.Retryable {
				s.found.retried[s.actions[mv.action].step()] = true
			}
			if !ran[mv.action] {
				ran[mv.action] = true
			}
			if next.equal(&w) {
				continue
			}
			s.noteCalls(&next)
			s.settle(&next, nil)
			if to := s.reach(&next, at, mv); s.sure(&w, mv) {
				s.nodes[to].sureFrom = append(s.nodes[to].sureFrom, at)
			}
		}
	}
	if stuck := s.firstStuck(); stuck >= 0 {
		p := s.playTo(stuck, true)
		p.Follow([]kit.Cue{{}}) // to show where it comes to a halt
		return p.violation(s.stuck(&p.world)), nil
	}
	s.found.Complete = true
	return nil, nil
}

func (s *search) reach(w *world, from int32, by move) int32 {
	s.packed = w.pack(s.packed[:0])
	place, known := s.places[string(s.packed)]
	if !known {
		packed := string(s.packed)
		place = int32(len(s.nodes))
		s.places[packed], s.nodes = place, append(s.nodes, node{packed: packed, from: from, by: by})
		s.size += 200 + len(packed)
	}
	return place
}

func (s *search) noteRest(at int32, w *world) {
	rest := s.rest(w)
	if s.nodes[at].atRest = rest != underWay; rest == leftToPlain {
		s.found.LeftToPlain++
	}
	if rest != underWay {
		for _, o := range s.verdict(w).outcomes {
			if word := s.ending(w, o); word != "" && !slices.Contains(s.found.Outcomes, word) {
				s.found.Outcomes = append(s.found.Outcomes, word)
			}
		}
	}
}

// settle makes the owed deliveries that would change nothing now. With no inbox that loses no world: they can still
// arrive later, as duplicates, and a subject that can end without them can end with them.
func (m *Machine) settle(w *world, made func(move)) {
	if !m.System.SurvivesPruning {
		return
	}
	w.facts = slices.DeleteFunc(w.facts, func(f fact) bool {
		id, a := f.action(), m.actions[f.action()]
		if f.mark() != owed || a.handler.AfterCommit != nil {
			return false
		}
		if a.handler.Call != nil {
			c := m.call(w, id)
			if c.fakes != nil || c.trouble != nil {
				return false
			}
			id = c.answer
		}
		e := m.effect(w, id)
		idle := e.state == w.tables[a.place] && e.sends == nil && e.trouble == nil
		if idle && made != nil {
			made(move{Deliver, a.delivery})
		}
		return idle
	})
}

// firstStuck returns the first world from which no sure moves lead to rest, or -1.
func (s *search) firstStuck() int32 {
	canEnd := make([]bool, len(s.nodes))
	var queue []int32
	for at := range s.nodes {
		if canEnd[at] = s.nodes[at].atRest; canEnd[at] {
			queue = append(queue, int32(at))
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, before := range s.nodes[queue[0]].sureFrom {
			if !canEnd[before] {
				canEnd[before], queue = true, append(queue, before)
			}
		}
	}
	return int32(slices.Index(canEnd, false))
}

// playTo plays the moves that first led to a world. The whole path has those of settle too.
func (s *search) playTo(at int32, whole bool) *Play {
	var path []move
	for ; s.nodes[at].from >= 0; at = s.nodes[at].from {
		path = append(path, s.nodes[at].by)
	}
	p := s.Begin()
	for _, mv := range slices.Backward(path) {
		if p.advance(mv); whole {
			var settled world
			settled.become(&p.world)
			s.settle(&settled, p.advance)
		}
	}
	return p
}
