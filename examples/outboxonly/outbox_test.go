package outboxonly

import (
	"context"
	"database/sql"
	"os/exec"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"orderflow/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestOnlyWhatCommitsIsPublished(t *testing.T) {
	url, _ := testbed.Database(t)
	db, err := sql.Open("postgres", url)
	require.NoError(t, err)
	testbed.Exec(t, db, `CREATE TABLE outbox (ours text)`)
	require.NoError(t, Migrate(t.Context(), url))
	testbed.Exec(t, db, `CREATE TABLE users (name text PRIMARY KEY)`)
	for user, end := range map[string]func(*sql.Tx) error{"kept": (*sql.Tx).Commit, "undone": (*sql.Tx).Rollback} {
		tx, err := db.Begin()
		require.NoError(t, err)
		require.NoError(t, SignUp(t.Context(), tx, user))
		require.NoError(t, end(tx))
	}

	amqpURL := testbed.Servers(t).Settings.AMQPURL[0]
	testbed.Background(t, func(ctx context.Context) error { return Forward(ctx, db, amqpURL) })
	testbed.Until(t, db, `SELECT count(*) = 1 AND count(published_at) = 1 FROM events.outbox`)
	require.Zero(t, testbed.Value[int](t, db, `SELECT count(*) FROM outbox`), "the application's own table")

	connection, err := amqp.Dial(amqpURL)
	require.NoError(t, err)
	defer connection.Close()
	channel, err := connection.Channel()
	require.NoError(t, err)
	delivered, _, err := channel.Get("signup.credits", true)
	require.NoError(t, err)
	require.Contains(t, string(delivered.Body), `"data":{"user":"kept"}`)
}

func TestItLinksNoHTTPServerAndNoMetrics(t *testing.T) {
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(linked), "orderflow/shared/broker")
	require.NotRegexp(t, "labstack|prometheus|orderflow/shared/service", string(linked))
}
