//go:build all

package test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/internal/serve"
	"orderflow/internal/shop/gateway"
	"orderflow/internal/shop/saga"
	"orderflow/internal/testbed"
	"orderflow/kit"
	"orderflow/shared/pgtransport"
	"orderflow/shared/postgres"
	"orderflow/shared/runner"
)

func TestRelayThatCouldCountAsTheStandbyIsRefused(t *testing.T) {
	t.Parallel()
	settings := serve.Settings{AMQPURL: testbed.Servers(t).Settings.AMQPURL, Namespace: testbed.Name(), Relay: "cdc"}
	s := shop{testbed.StartAlone(t, testbed.Options{Settings: settings}), t}
	db := s.DB("orders")
	testbed.Until(t, db, `SELECT count(*) = 4 FROM pg_stat_replication`)
	testbed.Exec(t, db, `ALTER SYSTEM SET synchronous_standby_names = '*'`)
	testbed.Exec(t, db, `SELECT pg_reload_conf()`)
	testbed.Until(t, db, `SELECT count(*) = 0 FROM pg_stat_replication`) // those that were running have let go

	// There is no standby, so this process is spared the wait for one.
	unreplicated := s.Parts["orders"].DatabaseURL + "&synchronous_commit=local"
	fails(t, 1, "may count the relay as the standby", "serve", "orders", "--relay", "cdc", "--listen", "127.0.0.1:0",
		"--database-url", unreplicated, "--amqp-url", settings.AMQPURL[0], "--namespace", settings.Namespace)
	testbed.Exec(t, db, `ALTER SYSTEM RESET synchronous_standby_names`)
	testbed.Exec(t, db, `SELECT pg_reload_conf()`)
	s.ships()
}

// Without a replica identity, a table that is in a publication refuses UPDATE and DELETE.
func TestEveryTableCanBePrunedInAPublication(t *testing.T) {
	t.Parallel()
	migrated := map[string]bool{}
	for _, each := range saga.All {
		for _, svc := range each.Declared(kit.Orchestration).Services {
			schemas := append(runner.Schemas(svc), new(pgtransport.Transport).Schema(),
				postgres.Schema{Owner: gateway.Name, Files: gateway.Fake(gateway.Config{}).Migrations})
			_, db := testbed.Database(t, schemas...)
			tables, err := postgres.All(t.Context(), db, postgres.Column[string],
				`SELECT tablename FROM pg_tables WHERE schemaname = 'public'`)
			require.NoError(t, err)
			testbed.Exec(t, db, `CREATE PUBLICATION everything FOR ALL TABLES`)
			for _, table := range tables {
				testbed.Exec(t, db, `DELETE FROM `+table)
				migrated[table] = true
			}
		}
	}
	require.True(t, migrated["journal"] && migrated["parcels"])
}
