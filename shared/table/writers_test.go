package table_test

import (
	"cmp"
	"database/sql"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"orderflow/internal/testbed"
	"orderflow/shared/service"
	"orderflow/shared/work"
)

// waiting begins a transaction that waits for its locks, so that only a real deadlock fails it.
func waiting(t *testing.T, db *sql.DB) *sql.Tx {
	tx, err := db.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	testbed.Exec(t, tx, `SET LOCAL lock_timeout = 0`)
	return tx
}

func TestWritersOfExistingRowsNeverDeadlock(t *testing.T) {
	db := database(t, clubSQL+`; INSERT INTO members (name, points, active, pause, tags)
		SELECT n, 0, true, '0', '{}' FROM generate_series(0, 99) n`)
	var writers errgroup.Group
	for writer := range 3 {
		random := rand.New(rand.NewPCG(1, uint64(writer)))
		writers.Go(func() error {
			for range 30 {
				var batch []*work.Work
				for range 40 {
					name, friend := strconv.Itoa(random.IntN(100)), strconv.Itoa(random.IntN(100))
					batch = append(batch, visiting.Work(visit{Name: name, Friend: friend, Kind: 6}))
				}
				tx := waiting(t, db)
				if err := cmp.Or(new(work.Tables).Run(t.Context(), tx, batch...), tx.Commit()); err != nil {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(t, writers.Wait())
}

// seenAfterWaiting runs look in a rule that has had to wait for change to commit.
func seenAfterWaiting[S any](t *testing.T, db *sql.DB, change, look func(*S)) {
	first, second := waiting(t, db), waiting(t, db)
	require.NoError(t, new(work.Tables).Run(t.Context(), first, asRule(change).Work(about("1"))))
	looking := service.When("look").Rule(func(tables *S, _ about) (bool, service.Outcome) {
		look(tables)
		return true, service.Ignored("looked")
	})
	var waiter errgroup.Group
	waiter.Go(func() error { return new(work.Tables).Run(t.Context(), second, looking.Work(about("1"))) })
	testbed.Until(t, db, `SELECT count(*) > 0 FROM pg_stat_activity
		WHERE datname = current_database() AND wait_event_type = 'Lock'`)
	require.NoError(t, first.Commit())
	require.NoError(t, waiter.Wait())
	require.NoError(t, second.Rollback())
}

func TestARuleThatWaitedSeesARowThatWasDeletedAndPut(t *testing.T) {
	var seen note
	seenAfterWaiting(t, database(t, notesSQL),
		func(n *notes) { n.Notes.Delete(1); n.Notes.Put(1, note{Text: "new"}) },
		func(n *notes) { seen, _ = n.Notes.Get(1) })
	require.Equal(t, "new", seen.Text)
}

func TestARuleThatWaitedSeesAllOfASubjectsRows(t *testing.T) {
	var seen string
	seenAfterWaiting(t, database(t, clubSQL+`; INSERT INTO lockers VALUES ('1', 1, 'old')`),
		func(c *club) { c.Lockers.Delete(lockerKey{"1", 1}); c.Lockers.Put(lockerKey{"1", 2}, "moved") },
		func(c *club) { seen, _ = c.Lockers.Get(lockerKey{"1", 2}) })
	require.Equal(t, "moved", seen)
}
