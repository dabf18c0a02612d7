package client

import (
	"context"
	"fmt"
	"slices"

	"orderflow/internal/cli/term"
	"orderflow/internal/stack/servers"
	"orderflow/kit"
	"orderflow/shared/postgres"
)

// Dormant names the unfinished subjects that the stack's server holds for a style or a System that is not running. It
// looks at those of the known Systems that have an Index.
func (s *Stack) Dormant(ctx context.Context, known []*kit.System) (notes []string, _ error) {
	if s.Manifest.Supervisor == nil { // only a local stack's databases have names that we know
		return nil, nil
	}
	for _, spec := range known {
		for _, style := range spec.AllStyles() {
			runs := func(on *System) bool { return on.Spec == spec && on.Style == style }
			if spec.Index == nil || slices.ContainsFunc(s.Systems, runs) {
				continue
			}
			note, err := s.unfinishedIn(ctx, spec, spec.Database(s.Manifest.Namespace, style, spec.Index.Service))
			if err != nil && !NeverStarted(err) {
				return nil, err
			} else if note != "" {
				notes = append(notes, fmt.Sprintf("%s. They belong to a style that is not running, and go on under %s.",
					note, term.Command(fmt.Sprintf("up --saga %s --style %s", spec.Name, style))))
			}
		}
	}
	return notes, nil
}

func (s *Stack) unfinishedIn(ctx context.Context, spec *kit.System, database string) (string, error) {
	var exists bool
	first := s.Systems[0]
	if err := first.DB(first.Services()[0]).QueryRowContext(ctx,
		`SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)`, database).Scan(&exists); err != nil || !exists {
		return "", err
	}
	db, err := postgres.OpenPlain(servers.DatabaseURL(s.Manifest.PostgresURL, database))
	if err != nil {
		return "", err
	}
	defer db.Close()
	unfinished, err := CountUnfinished(ctx, db, spec.Index)
	if err != nil || unfinished.Count == 0 {
		return "", err
	}
	some, err := SomeUnfinished(ctx, db, spec.Index, 5)
	return fmt.Sprintf("%s, such as %v", term.Count(unfinished.Count, "unfinished "+spec.SubjectNoun()), some), err
}
