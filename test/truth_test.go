package test

import (
	"fmt"
	"html"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/examples/checkout/warehouse"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/shop/saga"
	"orderflow/internal/testbed"
	"orderflow/kit"
	"orderflow/shared/events"
	"orderflow/shared/postgres"
)

// watchWrites has PostgreSQL itself note each write to a service's own tables, with its transaction.
const watchWrites = `
	CREATE TABLE writes (tx text DEFAULT txid_current() % 4294967296, content text);
	CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
		AS 'BEGIN INSERT INTO writes (content) VALUES (to_json(NEW)); RETURN NEW; END';
	DO $$ DECLARE name text; BEGIN
		FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'public'
			AND tablename !~ '^(outbox|inbox|journal|declaration|writes)|schema_version$'
		LOOP
			EXECUTE format('CREATE TRIGGER note AFTER INSERT OR UPDATE ON %I FOR EACH ROW EXECUTE FUNCTION note()',
				name);
		END LOOP;
	END $$`

// tellsTheTruth plays every story, and holds each step of its trace and its page against those notes.
func tellsTheTruth(t *testing.T, each *saga.Saga, style kit.Style) {
	s := open(t, testbed.Options{Saga: each, Styles: []kit.Style{style}, Settings: quickRetries, Console: true})
	for _, name := range s.Services() {
		testbed.Exec(t, s.DB(name), watchWrites)
	}
	ignored := 0
	for _, story := range each.Stories {
		begun, err := s.Begin(t.Context(), story)
		require.NoError(t, err)
		id := events.OrderID(begun)
		told := s.traceWhen(id, func(t *trace.Trace) bool {
			if t.AwaitsOutside && story.Request.ShippingAddress == warehouse.SlowLane {
				require.NoError(s.t, s.Nudge(s.t.Context(), id))
			}
			return t.Settled() || (len(t.Waiting) == 1 && strings.Contains(t.Waiting[0], "is a dead letter"))
		})
		page := html.UnescapeString(fetch(t, s.Local.Manifest.ConsoleURL+"/orders/"+string(id)))
		for _, step := range told.Steps {
			require.Contains(t, page, step.Words())
			if step.Ignored {
				ignored++
				require.Regexp(t, `class="hop done ignored[^"]*" data-step="`+step.Key+`"`, page)
			}
			if step.Service != kit.Coordinator || style != kit.Temporal { // its writes are Temporal's
				s.checkStep(told, step)
			}
		}
		for _, name := range s.Services() {
			claimed := testbed.Value[int](t, s.DB(name), `
				SELECT count(*) FROM writes WHERE content ~ $1 AND tx NOT IN (SELECT xmin::text FROM journal)`, id)
			require.Zero(t, claimed, "%s wrote something that no step tells of", name)
		}
	}
	if style == kit.Choreography { // a coordinator may hear the cancel before it has asked for anything
		require.Positive(t, ignored)
	}
}

func (s shop) checkStep(told *trace.Trace, step *trace.Step) {
	t, db, about := s.t, s.DB(step.Service), fmt.Sprintf("%s: %s", step.Key, step.Words())
	if step.State != trace.Done {
		require.Zero(t, testbed.Value[int](t, db, `SELECT count(*) FROM inbox WHERE event_id = $1`, step.Event.ID),
			about)
		return
	}
	var tx string
	var alone bool
	require.NoError(t, db.QueryRow(`
		SELECT xmin::text, (SELECT count(*) = 1 FROM journal other WHERE other.xmin = journal.xmin AND subject = $1)
		FROM journal WHERE subject = $1 AND at = $2 AND step = $3`,
		told.Subject, step.At, step.Handler).Scan(&tx, &alone))
	written := testbed.Value[string](t, db,
		`SELECT coalesce(string_agg(content, ' '), '') FROM writes WHERE tx = $1 AND content ~ $2`, tx, told.Subject)
	if !step.Ignored {
		require.NotEmpty(t, written, about)
	}
	if alone {
		require.Equal(t, step.Ignored, written == "", about)
		if _, after, moved := strings.Cut(step.Did, "→ "); moved {
			require.Contains(t, written, `"`+strings.Trim(strings.Fields(after)[0], ",")+`"`, about)
		}
		if _, after, priced := strings.Cut(step.Did, "$"); priced {
			require.Contains(t, written,
				"_cents\":"+strings.Replace(strings.Trim(strings.Fields(after)[0], ",:"), ".", "", 1), about)
		}
		emitted, err := postgres.All(t.Context(), db, postgres.Column[string], `
			SELECT type FROM outbox WHERE received IS NULL AND aggregate = $1
				AND event_id = ANY (string_to_array((SELECT emitted FROM journal WHERE subject = $1 AND at = $2), ' '))
			ORDER BY seq`, told.Subject, step.At)
		require.NoError(t, err)
		require.Equal(t, step.Emits, emitted, about)
	}
}

func TestEverySentenceOfEveryStoryIsTrue(t *testing.T) {
	t.Parallel()
	for _, each := range saga.All {
		for _, style := range kit.Styles[:2] {
			t.Run(each.Name+" "+string(style), func(t *testing.T) { tellsTheTruth(t, each, style) })
		}
	}
}

func TestOrderFromBeforeTheJournalStillTraces(t *testing.T) {
	s := open(t, testbed.Options{})
	id := s.place("tok_ok", "poster")
	s.traceWhen(id, (*trace.Trace).Settled)
	for _, name := range s.Services() {
		testbed.Exec(t, s.DB(name), `DELETE FROM journal; UPDATE inbox SET source = DEFAULT`)
	}
	old := s.traceWhen(id, (*trace.Trace).Settled)
	require.Len(t, old.Steps, 9)
	require.Len(t, old.Events, 1)
	require.Equal(t, "what it changed was not recorded", old.Steps[1].Words())
	require.Equal(t, []string{"payment.confirmed"}, old.Steps[1].Emits)
}
