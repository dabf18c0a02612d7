package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"orderflow/kit"
	"orderflow/shared/reconnect"
	"orderflow/shared/table"
)

// moments holds one transaction for each database that has been opened, by service.
type moments map[string]*table.Snapshot

func (m moments) open(ctx context.Context, s *System, tables kit.Tables) (snapshot *table.Snapshot, err error) {
	if first := m[tables.Service]; first != nil {
		snapshot, err = first.Also(ctx, tables.Declaration)
	} else if snapshot, err = tables.Declaration.Snapshot(ctx, s.DB(tables.Service)); err == nil {
		m[tables.Service] = snapshot
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", tables.Service, err)
	}
	return snapshot, nil
}

func (m moments) close() {
	for _, snapshot := range m {
		snapshot.Close()
	}
}

// Scan calls visit with the rows of each of the ids that any service knows, or of every id if ids is nil. Each
// database is read as of one moment, but not of the same one as the others.
func (s *System) Scan(ctx context.Context, ids []string, visit func(id string, rows kit.States) error) error {
	var snapshots []*table.Snapshot
	opened := moments{}
	defer opened.close()
	for _, tables := range s.Layout.Tables {
		snapshot, err := opened.open(ctx, s, tables)
		if err != nil {
			return err
		}
		snapshots = append(snapshots, snapshot)
	}
	return table.Scan(ctx, snapshots, ids, func(id string, states []*table.State) error { return visit(id, states) })
}

// World returns some rows as the System's checks take them.
func (s *System) World(rows kit.States) kit.World {
	return s.Layout.World(rows)
}

// Rows reads one subject's. Where a database did not answer, its state is nil and has an error.
func (s *System) Rows(ctx context.Context, id string) (kit.States, []error) {
	var answers []func() (*table.State, error)
	for _, tables := range s.Layout.Tables {
		answers = append(answers, reconnect.Ask(ctx, func(ctx context.Context) (*table.State, error) {
			return tables.Declaration.Read(ctx, s.DB(tables.Service), id)
		}))
	}
	rows, failures := make(kit.States, len(answers)), make([]error, len(answers))
	for i, answer := range answers {
		rows[i], failures[i] = answer()
	}
	return rows.Only(id), failures
}

// CheckOverall runs a check such as System.Overall, and writes the rows that it reads to seen, unless that is nil.
// atOneMoment says that it has read only one database.
func (s *System) CheckOverall(
	ctx context.Context, check func(kit.World) error, seen io.Writer,
) (found []kit.Violation, atOneMoment bool, _ error) {
	source := &spanning{
		ctx: ctx, system: s, seen: seen,
		opened: moments{}, snapshots: map[int]*table.Snapshot{}, shared: map[int]*table.State{},
	}
	defer source.opened.close()
	found = kit.Violations(func() error { return check(s.Layout.World(source)) })
	return found, len(source.opened) <= 1, source.err
}

// spanning is a kit.Source that opens a database when the check first asks for it. A check has no way to return the
// error of a read, so that is kept here, and the check goes on with no rows.
type spanning struct {
	ctx       context.Context
	system    *System
	seen      io.Writer
	opened    moments
	snapshots map[int]*table.Snapshot
	shared    map[int]*table.State
	err       error
}

func (s *spanning) read(at int, read func(*table.Snapshot) error) {
	if s.err != nil {
		return
	}
	if s.snapshots[at] == nil {
		snapshot, err := s.opened.open(s.ctx, s.system, s.system.Layout.Tables[at])
		if s.err = err; err != nil {
			return
		}
		s.snapshots[at] = snapshot
	}
	s.err = cmp.Or(read(s.snapshots[at]), s.err)
}

func (s *spanning) State(at int) *table.State {
	if s.shared[at] == nil {
		s.read(at, func(snapshot *table.Snapshot) (err error) {
			if s.shared[at], err = snapshot.Shared(s.ctx); err == nil {
				s.note(s.shared[at])
			}
			return err
		})
	}
	if s.err != nil {
		return s.system.Layout.Tables[at].Declaration.New()
	}
	return s.shared[at]
}

func (s *spanning) note(state *table.State) {
	if s.seen != nil {
		fmt.Fprintln(s.seen, state.Fingerprint())
	}
}

var errEnough = errors.New("the check has seen enough")

func (s *spanning) Each(at int, yield func(string, *table.State) bool) {
	s.read(at, func(snapshot *table.Snapshot) error {
		err := table.Scan(s.ctx, []*table.Snapshot{snapshot}, nil, func(id string, states []*table.State) error {
			if s.note(states[0]); !yield(id, states[0]) {
				return errEnough
			}
			return nil
		})
		if errors.Is(err, errEnough) {
			return nil
		}
		return err
	})
}
