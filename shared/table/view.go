package table

import (
	"maps"
	"slices"
)

// A check of an invariant must mean the same in memory, where every row is at hand, as on a database, from which
// only some rows are read. So both give it one of these views, in which reading any other table fails.

const (
	notOfASubject = `has no tag subject:"...", so its rows belong to no subject`
	ofSubjects    = "belongs to subjects, so its rows are read one subject at a time"
)

// Only returns a view of the rows of some subjects.
func (s *State) Only(subjects ...string) *State {
	view := s.declaration.New()
	for i, c := range s.tables {
		for _, whole := range c.wholeRows() {
			if c.table.subject >= 0 && slices.Contains(subjects, whole[c.table.subject].String) {
				view.tables[i].add(whole)
			}
		}
	}
	return view.hideShared()
}

// Shared returns a view of the tables that belong to no subject.
func (s *State) Shared() *State {
	view := s.Clone()
	for _, c := range view.tables {
		if c.table.subject >= 0 {
			c.hidden = ofSubjects
		}
	}
	return view
}

func (s *State) hideShared() *State {
	for _, c := range s.tables {
		if c.table.subject < 0 {
			c.hidden = notOfASubject
		}
	}
	return s
}

// Subjects lists those that have a row, sorted.
func (s *State) Subjects() (all []string) {
	for _, c := range s.tables {
		if c.table.subject >= 0 {
			for _, whole := range c.wholeRows() {
				all = append(all, whole[c.table.subject].String)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// wholeRows returns each row with its key, sorted by key or else as they were appended.
func (c *contents) wholeRows() (all []row) {
	for _, key := range slices.Sorted(maps.Keys(c.rows)) {
		all = append(all, withKey(key, c.rows[key]))
	}
	return append(all, c.appended...)
}

func (c *contents) checkVisible() {
	if c.hidden != "" {
		panic(mistake("the table %s %s", c.name(), c.hidden))
	}
}
