package table_test

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"orderflow/internal/testbed"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
	"orderflow/shared/work"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const clubSQL = `
	CREATE TABLE members (
		name text PRIMARY KEY, nickname text UNIQUE, points bigint NOT NULL, active boolean NOT NULL,
		rating float8, seen timestamptz, pause interval NOT NULL, photo bytea, tags text[] NOT NULL, profile jsonb,
		omitted text NOT NULL DEFAULT 'default');
	CREATE TABLE lockers (name text, number int, content text NOT NULL, PRIMARY KEY (name, number));
	CREATE TABLE prizes (id int PRIMARY KEY, points int NOT NULL);
	CREATE TABLE lines (id serial, name text NOT NULL, points bigint NOT NULL);
	INSERT INTO prizes VALUES (0, 5), (1, 50)`

// club has every kind of table and of column.
type club struct {
	Members service.Rows[string, member]    `table:"members" subject:"name"`
	Lockers service.Rows[lockerKey, string] `table:"lockers" subject:"name" column:"content"`
	Prizes  service.Rows[int, prize]        `table:"prizes,readonly" key:"id"`
	Lines   service.AppendOnly[line]        `table:"lines" subject:"name"`
}

type (
	nickname string
	member   struct {
		Nickname nickname       `db:"nickname,unique,null"`
		Points   int64          `db:"points"`
		Active   bool           `db:"active"`
		Rating   *float64       `db:"rating"`
		Seen     time.Time      `db:"seen,null"`
		Pause    time.Duration  `db:"pause"`
		Photo    []byte         `db:"photo,null"`
		Tags     []string       `db:"tags,array"`
		Profile  map[string]int `db:"profile,null"`
	}
	lockerKey struct {
		Name   string `db:"name"`
		Number int    `db:"number"`
	}
	prize struct {
		Points int64 `db:"points"`
	}
	line struct {
		Name   string `db:"name"`
		Points int64  `db:"points"`
	}
)

// visit is a random input. Its results depend on the sequence, so a lost or reordered update shows.
type visit struct {
	Name, Friend, Text string
	Kind, Number       int
}

func (v visit) Subject() string { return v.Name }

var visiting = service.When("visit").Rule((*club).visit).
	Locks[member](func(_ *club, v visit) []string { return []string{v.Friend} }).
	Locks[member](func(_ *club, v visit) []nickname { return []nickname{nickname(v.Text)} }).
	Locks[prize](func(_ *club, v visit) []int { return []int{v.Number} })

func (c *club) visit(v visit) (struct{}, service.Outcome) {
	m, _ := c.Members.Get(v.Name)
	m.Points = (m.Points*3 + 1) % 1_000_003
	locker := lockerKey{v.Name, v.Number}
	switch v.Kind {
	case 0:
		if _, _, taken := c.Members.GetBy(nickname(v.Text)); !taken && m.Nickname == "" {
			m.Nickname = nickname(v.Text)
		}
	case 1:
		was, _ := c.Lockers.Get(locker)
		c.Lockers.Put(locker, fmt.Sprint(v.Text, len(was)))
	case 2:
		c.Lockers.Delete(locker)
	case 3:
		won, _ := c.Prizes.Get(v.Number)
		m.Points += won.Points
		c.Lines.Append(line{v.Name, m.Points})
	case 4:
		m.Active, m.Rating, m.Pause = !m.Active, new(float64(m.Points)/7), time.Duration(m.Points-500)*time.Minute+999
		m.Seen = time.Unix(m.Points*1000, 123456789).In(time.FixedZone("", 3600))
		m.Photo, m.Tags, m.Profile = []byte("\x00\xff"+v.Text), []string{v.Text, ""}, map[string]int{v.Text: v.Number}
	case 5:
		m.Rating, m.Seen, m.Photo, m.Tags, m.Profile = nil, time.Time{}, nil, nil, nil
	}
	c.Members.Put(v.Name, m)
	if v.Kind == 6 {
		friend, _ := c.Members.Get(v.Friend)
		friend.Points += m.Points % 100
		c.Members.Put(v.Friend, friend)
	}
	return struct{}{}, service.Did("visited")
}

var awkward = []string{"", "NULL", `a"b`, `\`, "{x,y}", "it's", " é ", "名", "A", "a"}

func randomVisit(random *rand.Rand, members int) visit {
	name := func() string { n := random.IntN(members); return awkward[n%len(awkward)] + fmt.Sprint(n/len(awkward)) }
	return visit{name(), name(), awkward[random.IntN(len(awkward))], random.IntN(7), random.IntN(3)}
}

// commits is the visits in the sequence in which their transactions committed.
type commits struct {
	sync.Mutex
	visits []visit
	tables work.Tables
}

func (c *commits) commit(ctx context.Context, db *sql.DB, visits []visit) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	var batch []*work.Work
	for _, v := range visits {
		batch = append(batch, visiting.Work(v))
	}
	if err := c.tables.Run(ctx, tx, batch...); err != nil {
		return err
	}
	c.Lock()
	defer c.Unlock()
	c.visits = append(c.visits, visits...)
	return tx.Commit()
}

func TestRowsAgreeInMemoryAndOnPostgreSQLWithTwoWriters(t *testing.T) {
	for seed, members := range []int{3, 20, 200} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			db := database(t, clubSQL)
			var committed commits
			var writers errgroup.Group
			for writer := range 2 {
				random := rand.New(rand.NewPCG(uint64(seed), uint64(writer)))
				writers.Go(func() (err error) {
					for n := 0; n < 60 && err == nil; n++ {
						batch := make([]visit, 1+random.IntN(12))
						for i := range batch {
							batch[i] = randomVisit(random, members)
						}
						err = committed.commit(t.Context(), db, batch)
						for postgres.Is(err, "unique_violation", "deadlock_detected", "lock_not_available") {
							err = committed.commit(t.Context(), db, batch) // the other writer inserted a key first
						}
					}
					return err
				})
			}
			require.NoError(t, writers.Wait())

			var inMemory club
			inMemory.Prizes.Put(0, prize{5})
			inMemory.Prizes.Put(1, prize{50})
			for _, v := range committed.visits {
				_, _, err := visiting.Try(&inMemory, v)
				require.NoError(t, err)
			}
			names, err := postgres.All(t.Context(), db, postgres.Column[string], `SELECT name FROM members`)
			require.NoError(t, err)
			stored, err := service.Store{Querier: db}.Read[club](t.Context(), names...)
			require.NoError(t, err)
			require.NotEmpty(t, stored.Lines.All())
			require.Equal(t, maps.Collect(inMemory.Members.All()), maps.Collect(stored.Members.All()))
			require.Equal(t, maps.Collect(inMemory.Lockers.All()), maps.Collect(stored.Lockers.All()))
			require.ElementsMatch(t, inMemory.Lines.All(), stored.Lines.All())
			require.Zero(t, testbed.Value[int](t, db, `SELECT count(*) FROM members WHERE omitted <> 'default'`))
		})
	}
}

// database runs statements in a new database.
func database(t *testing.T, statements string) *sql.DB {
	url, db := testbed.Database(t)
	plain, err := postgres.OpenPlain(url) // several statements cannot be prepared
	require.NoError(t, err)
	defer plain.Close()
	testbed.Exec(t, plain, statements)
	return db
}
