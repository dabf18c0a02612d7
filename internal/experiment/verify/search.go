package verify

import (
	"context"
	"slices"

	"orderflow/internal/saga"
)

// search is a breadth-first walk, so the first violation that it meets has a shortest story.
type search struct {
	*Machine
	worlds []world
	places map[world]int32
	// from and by say how each world was first reached.
	from []int32
	by   []move
	// leadsTo lists, for each world, those that reach it by a move that is sure to happen.
	leadsTo [][]int32
}

// Search visits every world that can be reached. It returns their number, and the first violation, if any.
func (m *Machine) Search(ctx context.Context) (int, *Violation, error) {
	s := &search{Machine: m, places: map[world]int32{}}
	s.reach(m.start, -1, move{})
	var moves []move
	for at := int32(0); int(at) < len(s.worlds); at++ {
		if at%4096 == 0 && ctx.Err() != nil {
			return 0, nil, ctx.Err()
		}
		w := s.worlds[at]
		if broken := m.verdict(w).violations; broken != nil {
			return len(s.worlds), m.violation(broken[0], s.pathTo(at, false)), nil
		}
		moves = m.moves(w, moves[:0])
		for _, mv := range moves {
			if failure := m.failure(w, mv); failure != "" {
				failed := Finding{saga.Unexpected, "a rule fails: " + failure}
				return len(s.worlds), m.violation(failed, append(s.pathTo(at, false), mv)), nil
			}
			if next := m.after(w, mv); next != w {
				if to := s.reach(m.settled(next, nil), at, mv); m.sure(w, mv) {
					s.leadsTo[to] = append(s.leadsTo[to], at)
				}
			}
		}
	}
	if stuck := s.firstStuck(); stuck >= 0 {
		const detail = "from here the order cannot end, unless a duplicate or its deadline happens to help"
		return len(s.worlds), m.violation(Finding{saga.Stuck, detail}, s.pathTo(stuck, true)), nil
	}
	return len(s.worlds), nil, nil
}

func (s *search) reach(w world, from int32, by move) int32 {
	place, known := s.places[w]
	if !known {
		place = int32(len(s.worlds))
		s.places[w] = place
		s.worlds, s.from, s.by, s.leadsTo = append(s.worlds, w), append(s.from, from), append(s.by, by), append(
			s.leadsTo,
			nil,
		)
	}
	return place
}

// settled makes the owed deliveries that would change nothing now. That loses no world: they can still
// arrive later, as copies, and an order that can end without them can end with them.
func (m *Machine) settled(w world, made *[]move) world {
	for bit, id := range m.deliveries {
		if !w.owed.has(bit) || m.call(w, id).needed {
			continue
		}
		if e := m.effect(w, id); e.state == w.states[m.actions[id].part] && e.sends == (deliverySet{}) {
			w.owed.clear(bit)
			if made != nil {
				*made = append(*made, move{deliver, id})
			}
		}
	}
	return w
}

// firstStuck returns the first world from which no sure moves lead to a finished one, or -1.
func (s *search) firstStuck() int32 {
	canEnd := make([]bool, len(s.worlds))
	var queue []int32
	for at, w := range s.worlds {
		if canEnd[at] = s.verdict(w).finished; canEnd[at] {
			queue = append(queue, int32(at))
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, before := range s.leadsTo[queue[0]] {
			if !canEnd[before] {
				canEnd[before], queue = true, append(queue, before)
			}
		}
	}
	return int32(slices.Index(canEnd, false))
}

// pathTo returns the moves that led to a world. The whole path has those of settled too.
func (s *search) pathTo(at int32, whole bool) []move {
	if s.from[at] < 0 {
		return nil
	}
	path := append(s.pathTo(s.from[at], whole), s.by[at])
	if whole {
		s.settled(s.after(s.worlds[s.from[at]], s.by[at]), &path)
	}
	return path
}
