package credits

import (
	"database/sql"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/examples/signup/contract"
	"orderflow/internal/testbed"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// database is ours to make with the testbed. Outside this module, create one and call postgres.Migrate.
func database(t *testing.T) *sql.DB {
	_, db := testbed.Database(t, runner.Schemas(Service())...)
	return db
}

// guide: test

func TestWelcomeCreditsTheUser(t *testing.T) {
	db := database(t) // a PostgreSQL database, after postgres.Migrate(ctx, url, runner.Schemas(Service())...)
	require.NoError(t, welcome(t.Context(), &service.Tx{Querier: db}, contract.SignedUp{User: "ada"}))
	var cents int
	require.NoError(t, db.QueryRow(`SELECT cents FROM balances WHERE name = 'ada'`).Scan(&cents))
	require.Equal(t, 500, cents)
}
