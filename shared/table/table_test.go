package table_test

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"orderflow/internal/testbed"
	"orderflow/shared/failure"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
	"orderflow/shared/table"
	"orderflow/shared/work"
)

type about string

func (a about) Subject() string { return string(a) }

// asRule makes a rule of a function that changes rows.
func asRule[S any](change func(*S)) service.Request[about, bool] {
	return service.When("rule").Rule(func(tables *S, _ about) (bool, service.Outcome) {
		change(tables)
		return true, service.Did("changed")
	})
}

func run(db *sql.DB, batch ...*work.Work) error {
	ctx := context.Background()
	return postgres.InTx(ctx, db, func(tx *sql.Tx) error { return new(work.Tables).Run(ctx, tx, batch...) })
}

func declare[S any](t *testing.T) *table.Declaration {
	declared, err := table.Declare(reflect.TypeFor[*S]())
	require.NoError(t, err)
	return declared
}

func TestCheckNamesEachMismatch(t *testing.T) {
	db := database(t, clubSQL)
	require.NoError(t, declare[club](t).Check(t.Context(), db))
	for _, change := range []string{
		`DROP TABLE lines`, `ALTER TABLE members DROP photo`, `ALTER TABLE members ALTER points TYPE numeric(9, 2)`,
		`ALTER TABLE members ALTER seen SET NOT NULL`, `ALTER TABLE lockers DROP CONSTRAINT lockers_pkey`,
	} {
		testbed.Exec(t, db, change)
	}
	err := declare[club](t).Check(t.Context(), db)
	for _, want := range []string{
		`the table "lines" does not exist`,
		`the table "members" has no column "photo"`,
		`members.points is of type numeric, which does not fit int64`,
		`members.seen is NOT NULL, but its tag has the option null`,
		`lockers needs a primary key or a unique index on "name", "number"`,
	} {
		require.ErrorContains(t, err, want)
	}
}

func TestMistakesInTagsAreNamed(t *testing.T) {
	type untagged struct {
		Cents int64 `db:"cents"`
		Note  string
	}
	type cards struct {
		All []card `db:"cards"`
	}
	type misspelt struct {
		Cents int64 `db:"cents,nul"`
	}
	for want, tables := range map[string]any{
		`needs a tag such as table:`: &struct{ A service.Rows[string, prize] }{},
		`needs one tag for its key's column`: &struct {
			A service.Rows[string, prize] `table:"a"`
		}{},
		`single values with a tag such as column:`: &struct {
			A service.Rows[string, int] `table:"a" key:"k"`
		}{},
		`untagged.Note must be exported and name its column`: &struct {
			A service.Rows[string, untagged] `table:"a" key:"k"`
		}{},
		`"nul" is not an option`: &struct {
			A service.Rows[string, misspelt] `table:"a" key:"k"`
		}{},
		`so the whole column must be tagged secret`: &struct {
			A service.Rows[string, cards] `table:"a" key:"k"`
		}{},
		`the key float64 must be`: &struct {
			A service.Rows[float64, prize] `table:"a" key:"k"`
		}{},
		`the table a is declared twice`: &struct {
			A, B service.Rows[string, prize] `table:"a" key:"k"`
		}{},
	} {
		_, err := table.Declare(reflect.TypeOf(tables))
		require.ErrorContains(t, err, want)
	}
}

func TestMisuseFailsTheSameInMemoryAndOnPostgreSQL(t *testing.T) {
	db := database(t, clubSQL+`;
		INSERT INTO members (name, points, active, pause, tags) VALUES ('bob', 1, true, '0', '{}')`)
	for want, misuse := range map[string]func(*club){
		`used the key "bob" of members without declaring it; add it to the rule's Locks[member]`: func(c *club) {
			c.Members.Get("bob")
		},
		`used the key "bob, 1" of lockers without declaring it; add it to the rule's Locks[string]`: func(c *club) {
			c.Lockers.Delete(lockerKey{"bob", 1})
		},
		`used a value of the column nickname of members without declaring it; add it to the rule's Locks[member]`: func(
			c *club,
		) {
			c.Members.GetBy(nickname("b"))
		},
		`listed the rows of members, which only a test or a tool can do`: func(c *club) { c.Members.All() },
		`cannot store content of lockers: PostgreSQL's text can hold neither NUL nor invalid UTF-8`: func(c *club) {
			c.Lockers.Put(lockerKey{"ada", 1}, "\x00")
		},
		`changed prizes, which is declared readonly`: func(c *club) { c.Prizes.Delete(0) },
	} {
		rule := asRule(misuse).Locks[prize](func(*club, about) []int { return []int{0} })
		_, _, inMemory := rule.Try(&club{}, "ada")
		for _, err := range []error{inMemory, run(db, rule.Work(about("ada")))} {
			require.EqualError(t, err, "rule: "+want)
			require.Equal(t, failure.Permanent, failure.KindOf(err))
		}
	}
}

type notes struct {
	Notes service.Rows[int, note] `table:"notes" subject:"id" updated:"updated_at"`
	Now   time.Time               `clock:"database"`
}

type note struct {
	Text     string    `db:"text"`
	Token    string    `db:"token,secret"`
	Due      time.Time `db:"due"`
	Settings struct {
		Loud bool `json:"loud"`
	} `db:"settings"`
}

const notesSQL = `
	CREATE TABLE notes (id int PRIMARY KEY, text varchar(5), token text, due timestamptz, settings jsonb,
		updated_at timestamptz, omitted text DEFAULT 'default');
	INSERT INTO notes VALUES (1, 'a', 'hush', '2001-01-01Z', '{"loud": true, "newer": 1}', NULL, 'kept')`

func editNote(edit func(*notes, *note)) *work.Work {
	return asRule(func(tables *notes) {
		n, _ := tables.Notes.Get(1)
		edit(tables, &n)
		tables.Notes.Put(1, n)
	}).Work(about("1"))
}

func TestAChangeKeepsWhatTheStructOmits(t *testing.T) {
	db := database(t, notesSQL)
	require.NoError(t, run(db, editNote(func(tables *notes, n *note) { n.Text, n.Due = "b", tables.Now })))
	require.True(t, testbed.Value[bool](t, db, `SELECT text = 'b' AND omitted = 'kept' AND settings ? 'newer' AND
		due BETWEEN updated_at AND now() FROM notes`))

	require.ErrorContains(t, run(db, editNote(func(_ *notes, n *note) { n.Text = "too long" })), "truncation")

	deleting := asRule(func(tables *notes) { tables.Notes.Delete(1) }).Work(about("1"))
	require.NoError(t, run(db, deleting, editNote(func(*notes, *note) {})))
	require.Equal(t, "default", testbed.Value[string](t, db, `SELECT omitted FROM notes`), "it is a new row")
}

func TestANullThatTheTypeCannotHoldIsAnError(t *testing.T) {
	db := database(t, notesSQL+`; UPDATE notes SET text = NULL`)
	const want = "cannot read text of notes: it is NULL"
	require.ErrorContains(t, run(db, editNote(func(*notes, *note) {})), want)
	_, err := service.Store{Querier: db}.Read[notes](t.Context(), "1")
	require.ErrorContains(t, err, want)
}

type card struct {
	Holder string `db:"holder"`
	Number string `db:"number,secret"`
}

func (c card) String() string { return fmt.Sprintf("%s has [%s]", c.Holder, c.Number) }

func TestToolsSeeNoSecret(t *testing.T) {
	stored, err := declare[notes](t).Read(t.Context(), database(t, notesSQL), "1", "not a number")
	require.NoError(t, err)
	require.Equal(t, `notes: text a, due 2001-01-01T00:00:00Z, settings {"loud": true, "newer": 1}`,
		stored.Describe("1"))

	type wallet struct {
		Cards service.Rows[string, card] `table:"cards" subject:"id"`
	}
	var inMemory wallet
	inMemory.Cards.Put("1", card{"ada", "4242"})
	require.Equal(t, "ada has []", declare[wallet](t).Of(&inMemory).Describe("1"))
}

func TestScanMergesSubjectsAcrossPagesAndDatabases(t *testing.T) {
	clubs := database(t, clubSQL+`; INSERT INTO lockers SELECT n, i, '' FROM generate_series(1, 900) n,
		generate_series(1, 3) i`)
	noted := database(t, notesSQL+`; INSERT INTO notes SELECT n, '', '', now(), '{}' FROM generate_series(2, 1500) n`)
	first, err := declare[club](t).Snapshot(t.Context(), clubs)
	require.NoError(t, err)
	defer first.Close()
	second, err := declare[notes](t).Snapshot(t.Context(), noted)
	require.NoError(t, err)
	defer second.Close()
	testbed.Exec(t, noted, `DELETE FROM notes`)

	subjectsByRows := map[int]int{}
	count := func(_ string, states []*table.State) error {
		rows := 0
		for range states[0].Value.(*club).Lockers.All() {
			rows++
		}
		for range states[1].Value.(*notes).Notes.All() {
			rows++
		}
		subjectsByRows[rows]++
		return nil
	}
	require.NoError(t, table.Scan(t.Context(), []*table.Snapshot{first, second}, nil, count))
	require.Equal(t, map[int]int{4: 900, 1: 600}, subjectsByRows)
}

func TestReadRefusesWhatItHasNotRead(t *testing.T) {
	read, err := service.Store{Querier: database(t, clubSQL)}.Read[club](t.Context(), "ada")
	require.NoError(t, err)
	_, exists := read.Members.Get("ada")
	require.False(t, exists)
	require.PanicsWithError(t, `used the key "0" of prizes, but Read gives only the rows of its subjects`,
		func() { read.Prizes.Get(0) })
	require.Panics(t, func() { read.Members.Get("bob") })
	require.Panics(t, func() { read.Members.GetBy(nickname("b")) })
}

func TestAUniqueValueMovesBetweenRows(t *testing.T) {
	db := database(t, clubSQL+`; INSERT INTO members (name, nickname, points, active, pause, tags)
		SELECT n, nullif(n, 1), 0, true, '0', '{}' FROM generate_series(1, 3) n`)
	shift := asRule(func(c *club) {
		c.Members.Put("3", member{})
		c.Members.Put("2", member{Nickname: "3"})
		c.Members.Put("1", member{Nickname: "2"})
	}).Locks[member](func(*club, about) []string { return []string{"2", "3"} })
	require.NoError(t, run(db, shift.Work(about("1"))))
	require.Equal(t, "2,3", testbed.Value[string](t, db, `SELECT string_agg(nickname, ',' ORDER BY name) FROM members`))
}

func TestAKeyCannotFollowFromTheClock(t *testing.T) {
	today := func(n *notes) int { return n.Now.Year() }
	rule := asRule(func(n *notes) { n.Notes.Delete(today(n)) }).
		Locks[note](func(n *notes, _ about) []int { return []int{today(n)} })
	_, _, inMemory := rule.Try(&notes{Now: time.Now()}, "1")
	require.ErrorContains(t, inMemory, "without declaring it")
	require.ErrorContains(t, run(database(t, notesSQL), rule.Work(about("1"))), "without declaring it")
}

func TestWhatWouldBeStoredOrReadWronglyIsRefused(t *testing.T) {
	db := database(t, notesSQL+`; ALTER TABLE notes ALTER due TYPE date, ALTER token TYPE uuid USING gen_random_uuid()`)
	local := time.Date(2027, 1, 5, 0, 0, 0, 0, time.FixedZone("", 3600))
	require.ErrorContains(t, run(db, editNote(func(_ *notes, n *note) { n.Due = local })), "must be midnight in UTC")
	require.EqualError(t, run(db, editNote(func(_ *notes, n *note) { n.Token = "hush" })),
		"a value does not fit its column in notes: invalid_text_representation")

	db = database(t, clubSQL+`; ALTER TABLE prizes DROP CONSTRAINT prizes_pkey; INSERT INTO prizes VALUES (0, 99)`)
	require.ErrorContains(t, run(db, visiting.Work(visit{})), `prizes has several rows with the same "id"`)
}

func TestTheZeroTimeSurvivesTheServersTimeZone(t *testing.T) {
	tx := waiting(t, database(t, notesSQL+`; UPDATE notes SET due = '0001-01-01Z'`))
	testbed.Exec(t, tx, `SET LOCAL timezone = 'America/New_York'`)
	read, err := service.Store{Querier: tx}.Read[notes](t.Context(), "1")
	require.NoError(t, err)
	n, _ := read.Notes.Get(1)
	require.Zero(t, n.Due)
}
