package client

import (
	"context"
	"fmt"
	"slices"

	"orderflow/internal/cli/term"
	"orderflow/internal/saga"
	"orderflow/internal/stack/servers"
	"orderflow/shared/postgres"
)

// Dormant names the unfinished orders that the stack's server holds for a style or saga that is not running.
func (s *Stack) Dormant(ctx context.Context) (notes []string, _ error) {
	if s.Manifest.Supervisor == nil { // only a local stack's databases have names that we know
		return nil, nil
	}
	for _, each := range saga.All {
		for _, style := range saga.Styles {
			if slices.ContainsFunc(s.Systems, func(on *System) bool { return on.Saga == each && on.Style == style }) {
				continue
			}
			name := each.Database(style, s.Manifest.Namespace, saga.Front)
			var exists bool
			if err := s.Systems[0].DB(saga.Front).QueryRowContext(ctx,
				`SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)`, name).Scan(&exists); err != nil {
				return nil, err
			} else if !exists {
				continue
			}
			note, err := unfinishedIn(ctx, servers.DatabaseURL(s.Manifest.PostgresURL, name))
			if err != nil && !NeverStarted(err) {
				return nil, err
			} else if note != "" {
				notes = append(notes, fmt.Sprintf("%s. They belong to a style that is not running, and go on "+
					"under `orderflow up --saga %s --style %s`.", note, each.Name, style))
			}
		}
	}
	return notes, nil
}

func unfinishedIn(ctx context.Context, databaseURL string) (string, error) {
	db, err := postgres.OpenPlain(databaseURL)
	if err != nil {
		return "", err
	}
	defer db.Close()
	unfinished, err := saga.CountUnfinished(ctx, db, "")
	if err != nil || unfinished.Count == 0 {
		return "", err
	}
	first, err := saga.FirstUnfinished(ctx, db, 5)
	return fmt.Sprintf("%s, beginning with %v", term.Count(unfinished.Count, "unfinished order"), first), err
}
