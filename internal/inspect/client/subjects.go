package client

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lib/pq"

	"orderflow/kit"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
)

// Unfinished is the subjects that a kit.Index lists.
type Unfinished struct {
	Count         int     `json:"count"`
	OldestSeconds float64 `json:"oldest_seconds"`
}

func unfinished(index *kit.Index) string {
	return `(` + index.Unfinished + `) AS unfinished (id, since)`
}

// CountUnfinished asks the database of the Index's service.
func CountUnfinished(ctx context.Context, db postgres.Querier, index *kit.Index) (u Unfinished, _ error) {
	err := db.QueryRowContext(ctx,
		`SELECT count(*), coalesce(extract(epoch FROM now() - min(since)), 0) FROM `+unfinished(index)).
		Scan(&u.Count, &u.OldestSeconds)
	return u, err
}

// SomeUnfinished returns the ids of up to limit of them.
func SomeUnfinished(ctx context.Context, db postgres.Querier, index *kit.Index, limit int) ([]string, error) {
	return postgres.All(ctx, db, postgres.Column[string], `SELECT id::text FROM `+unfinished(index)+` LIMIT $1`, limit)
}

// Stamped is a subject with a time.
type Stamped struct {
	ID string
	At time.Time
}

// latest runs a query for ids and times in some databases, and keeps the latest time of each id.
func (s *System) latest(ctx context.Context, in []string, query string, arg any) (map[string]time.Time, error) {
	times := map[string]time.Time{}
	for _, name := range in {
		rows, err := postgres.All(ctx, s.DB(name), func(s *Stamped) []any { return []any{&s.ID, &s.At} }, query, arg)
		if err != nil && !NeverStarted(err) {
			return nil, fmt.Errorf("reading %s: %w", name, err)
		}
		for _, row := range rows {
			if row.At.After(times[row.ID]) {
				times[row.ID] = row.At
			}
		}
	}
	return times, nil
}

// FinishedAt returns when each of the subjects that have finished did so. Unless the System has an Index, that is the
// time of its last step.
func (s *System) FinishedAt(ctx context.Context, ids []string) (map[string]time.Time, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	if index := s.Spec.Index; index != nil {
		return s.latest(ctx, []string{index.Service}, index.FinishedAt, pq.StringArray(ids))
	}
	finished := pq.StringArray{}
	if err := s.Scan(ctx, ids, func(id string, rows kit.States) error {
		verdict := s.Spec.Judge(s.World(rows), id)
		if verdict.Outcome != "" {
			finished = append(finished, id)
		}
		return kit.BadChecks(verdict.Violations)
	}); err != nil {
		return nil, err
	}
	return s.latest(ctx, s.Services(),
		`SELECT subject, max(at) FROM journal WHERE subject = ANY ($1) GROUP BY subject`, finished)
}

// AwaitFinished returns once a subject has finished. It outlasts outages.
func (s *System) AwaitFinished(ctx context.Context, id string) error {
	for pause := 5 * time.Millisecond; ; pause = min(pause*3/2, 100*time.Millisecond) {
		finished, err := s.FinishedAt(ctx, []string{id})
		if len(finished) > 0 || (err != nil && !Unreachable(err)) {
			return err
		}
		if !reconnect.Pause(ctx, pause) {
			return fmt.Errorf("%s %s is still unfinished: %w", s.Noun(), id, ctx.Err())
		}
	}
}

// Recent lists up to limit subjects of the latest steps, the latest first.
func (s *System) Recent(ctx context.Context, limit int) (all []Stamped, _ error) {
	const stepsOfEach = 20
	times, err := s.latest(ctx, s.Services(),
		`SELECT subject, at FROM journal WHERE subject <> '' ORDER BY at DESC LIMIT $1`, limit*stepsOfEach)
	for _, id := range slices.Sorted(maps.Keys(times)) {
		all = append(all, Stamped{id, times[id]})
	}
	slices.SortStableFunc(all, func(a, b Stamped) int { return b.At.Compare(a.At) })
	return all[:min(len(all), limit)], err
}
