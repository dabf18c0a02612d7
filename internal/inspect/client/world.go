package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"orderflow/kit"
	"orderflow/shared/reconnect"
	"orderflow/shared/table"
)

func (s *System) snapshot(ctx context.Context, tables kit.Tables) (*table.Snapshot, error) {
	snapshot, err := tables.Declaration.Snapshot(ctx, s.DB(tables.Service))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", tables.Service, err)
	}
	return snapshot, nil
}

// Scan calls visit with the rows of each of the ids that any service knows, or of every id if ids is nil. Each
// database is read as of one moment, but not of the same one as the others.
func (s *System) Scan(ctx context.Context, ids []string, visit func(id string, rows kit.States) error) error {
	var snapshots []*table.Snapshot
	for _, tables := range s.Layout.Tables {
		snapshot, err := s.snapshot(ctx, tables)
		if err != nil {
			return err
		}
		defer snapshot.Close()
		snapshots = append(snapshots, snapshot)
	}
	return table.Scan(ctx, snapshots, ids, func(id string, states []*table.State) error { return visit(id, states) })
}

// World returns some rows as the System's checks take them.
func (s *System) World(rows kit.States) kit.World {
	return kit.World{Declared: s.Layout.Tables, Source: rows}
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

// CheckOverall runs a check such as System.Overall. atOneMoment says that it read only one snapshot.
func (s *System) CheckOverall(
	ctx context.Context, check func(kit.World) error,
) (found []kit.Violation, atOneMoment bool, _ error) {
	source := &spanning{ctx: ctx, system: s, snapshots: map[int]*table.Snapshot{}, shared: map[int]*table.State{}}
	found = kit.Violations(func() error { return check(kit.World{Declared: s.Layout.Tables, Source: source}) })
	for _, snapshot := range source.snapshots {
		snapshot.Close()
	}
	return found, len(source.snapshots) <= 1, source.err
}

// spanning is a kit.Source that opens a database when the check first asks for it. A check has no way to return the
// error of a read, so that is kept here, and the check goes on with no rows.
type spanning struct {
	ctx       context.Context
	system    *System
	snapshots map[int]*table.Snapshot
	shared    map[int]*table.State
	err       error
}

func (s *spanning) read(at int, read func(*table.Snapshot) error) {
	if s.err != nil {
		return
	}
	if s.snapshots[at] == nil {
		snapshot, err := s.system.snapshot(s.ctx, s.system.Layout.Tables[at])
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
			s.shared[at], err = snapshot.Shared(s.ctx)
			return err
		})
	}
	if s.err != nil {
		return s.system.Layout.Tables[at].Declaration.New()
	}
	return s.shared[at]
}

var errEnough = errors.New("the check has seen enough")

func (s *spanning) Each(at int, yield func(string, *table.State) bool) {
	s.read(at, func(snapshot *table.Snapshot) error {
		err := table.Scan(s.ctx, []*table.Snapshot{snapshot}, nil, func(id string, states []*table.State) error {
			if !yield(id, states[0]) {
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
