//go:build all

package test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/internal/experiment/load"
	"orderflow/internal/serve"
	"orderflow/internal/stack/manifest"
	"orderflow/internal/stack/programs"
	"orderflow/internal/stack/servers"
	"orderflow/internal/testbed"
	"orderflow/services/orders"
)

func TestDumpAndRestoreIntoANewServerNeedsNoRestart(t *testing.T) {
	t.Parallel()
	old := testbed.Servers(t)
	network := testbed.NewProxy(t, old.PostgresURL)
	s := shop{testbed.StartAlone(t, testbed.Options{
		PostgresURL: network.URL,
		Settings:    serve.Settings{AMQPURL: old.Settings.AMQPURL, Namespace: testbed.Name()},
	}), t}
	s.ships()
	s.fault(manifest.Stop, "gateway")
	midway := s.place("tok_ok", "book")
	testbed.Until(t, s.DB("billing"), `SELECT count(*) > 0 FROM outbox WHERE failures > 0`)
	network.Refuse(true)

	fresh := &servers.Postgres{
		Dir: t.TempDir(), Port: s.Local.Ports.Next(), Password: old.RabbitMQ.Password, Disposable: true,
	}
	spec, err := fresh.Prepare(t.Context())
	require.NoError(t, err)
	supervised(t, spec)
	bin := filepath.Dir(testbed.Program(t, programs.PostgreSQL))
	for _, part := range s.Layout.Names() {
		name := s.Local.Settings.Namespace + "_" + part
		require.NoError(t, servers.CreateDatabases(t.Context(), fresh.URL(), name))
		output, err := exec.Command("sh", "-c", `"$0/pg_dump" -Fc "$1" | "$0/pg_restore" --exit-on-error -d "$2"`,
			bin, servers.DatabaseURL(old.PostgresURL, name), servers.DatabaseURL(fresh.URL(), name)).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	network.Redirect(servers.Loopback(fresh.Port))
	network.Refuse(false)
	s.fault(manifest.Start, "gateway")
	s.ends(midway, orders.Shipped, "")
	s.ships()
	require.Equal(t, 3, s.passesAudit().Outcomes["shipped"])
}

func TestSwitchingTransportLosesNothing(t *testing.T) {
	t.Parallel()
	shared, dir, namespace := testbed.Servers(t), t.TempDir(), testbed.Name()
	for i, transport := range []string{"amqp", "postgres", "amqp"} {
		settings := serve.Settings{AMQPURL: shared.Settings.AMQPURL, Namespace: namespace,
			Wiring: serve.Wiring{Transport: transport}}
		options := testbed.Options{Dir: dir, PostgresURL: shared.PostgresURL, Settings: settings}
		s := shop{testbed.StartAlone(t, options), t}
		require.Equal(t, i, s.passesAudit().Outcomes["shipped"])
		if i == 2 { // nothing is left behind, where nobody would prune its payment token
			testbed.Until(t, s.DB("orders"), `SELECT count(*) = 0 FROM deliveries`)
		}
		s.fault(manifest.Stop, "billing")
		s.place("tok_ok", "book")
		testbed.Until(t, s.DB("orders"), `SELECT bool_and(published_at IS NOT NULL) FROM outbox`)
		s.Local.Stop()
	}
}

func TestSwitchingRelayLosesNothingAndLeavesNoSlot(t *testing.T) {
	t.Parallel()
	shared, namespace := testbed.Servers(t), testbed.Name()
	for i, relay := range []string{"poll", "cdc", "poll"} {
		settings := serve.Settings{AMQPURL: shared.Settings.AMQPURL, Namespace: namespace,
			Wiring: serve.Wiring{Relay: relay}}
		options := testbed.Options{PostgresURL: shared.PostgresURL, Settings: settings}
		s := shop{testbed.StartAlone(t, options), t}
		require.Equal(t, 100*i, s.passesAudit().Outcomes["shipped"])
		slots := `SELECT count(*) FROM pg_replication_slots WHERE database LIKE '` + namespace + `\_%'`
		if relay == "cdc" {
			testbed.Until(t, s.DB("orders"), `SELECT (`+slots+` AND active) = 4`)
			metrics := fetch(t, s.Parts["orders"].URLs[0]+"/metrics")
			require.Contains(t, metrics, `orderflow_slot_lag_bytes{service="orders"}`)
			position := testbed.Value[string](t, s.DB("orders"), `SELECT pg_current_wal_lsn()`)
			s.place("tok_declined", "book")
			testbed.Until(t, s.DB("orders"), `
				SELECT confirmed_flush_lsn > $1 FROM pg_replication_slots
				WHERE database = current_database()`, position)
		}
		_, err := load.Send(t.Context(), s.System, load.Plan{Runs: 100})
		require.NoError(t, err)
		s.Local.Stop() // with those under way
		testbed.Until(t, s.DB("orders"), `SELECT (`+slots+`) = 0`)
	}
}
