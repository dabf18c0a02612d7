package outboxonly

import (
	"context"
	"database/sql"
	"testing"

	"github.com/ThreeDotsLabs/watermill/pubsub/gochannel"
	"github.com/stretchr/testify/require"

	"orderflow/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestOnlyWhatCommitsIsPublished(t *testing.T) {
	url, _ := testbed.Database(t)
	db, err := sql.Open("postgres", url)
	require.NoError(t, err)
	require.NoError(t, Migrate(t.Context(), url))
	testbed.Exec(t, db, `CREATE TABLE users (name text PRIMARY KEY)`)
	for user, end := range map[string]func(*sql.Tx) error{"kept": (*sql.Tx).Commit, "undone": (*sql.Tx).Rollback} {
		tx, err := db.Begin()
		require.NoError(t, err)
		require.NoError(t, SignUp(t.Context(), tx, user))
		require.NoError(t, end(tx))
	}

	pubSub := gochannel.NewGoChannel(gochannel.Config{}, nil)
	heard, err := pubSub.Subscribe(t.Context(), "user.signed_up")
	require.NoError(t, err)
	testbed.Background(t, func(ctx context.Context) error { return Forward(ctx, db, pubSub) })
	require.Contains(t, string((<-heard).Payload), `"data":{"user":"kept"}`)
	testbed.Until(t, db, `SELECT count(*) = 1 AND count(published_at) = 1 FROM outbox`)
}
