//go:build all

package test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"orderflow/internal/experiment/chaos"
	"orderflow/internal/experiment/load"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/status"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack/manifest"
	"orderflow/internal/testbed"
	"orderflow/kit"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/postgres"
)

func passesChaos(t *testing.T, args ...string) {
	t.Parallel()
	result := reported[chaos.Result](t, append([]string{"chaos", "--orders", "200", "--seed", "7"}, args...)...)
	require.Equal(t, 200, result.Outcomes["shipped"]+result.Outcomes["cancelled"])
	require.Len(t, result.Faults, 16)
}

func TestChaos(t *testing.T) { passesChaos(t, "--replicas", "2") }

func TestServersThatStopBlockOrLoseTheirData(t *testing.T) {
	t.Parallel()
	s := shop{testbed.StartAlone(t, testbed.Options{Settings: quickRetries}), t}
	ready := func(service string) bool {
		_, _, code := command(t, "ready", "--listen", strings.TrimPrefix(s.Parts[service].URLs[0], "http://"))
		return code == 0
	}
	waitsInOutbox := func(t *trace.Trace) bool {
		return t.Events[0].Outbox.State == trace.Pending && len(t.Waiting) > 0
	}

	// Taking orders needs only the orders database.
	others := []string{"broker", "billing", "fulfillment", "notifications", "gateway"}
	s.fault(manifest.Stop, "broker")
	testbed.Eventually(t, "billing is not ready", func() bool { return !ready("billing") })
	for _, part := range others {
		s.fault(manifest.Stop, part)
	}
	id := s.place("tok_ok", "book")
	waiting := s.traceWhen(id, waitsInOutbox).Waiting
	require.Equal(t, []string{"order.created waits in the outbox of orders: the broker is down."}, waiting)
	require.True(t, ready("orders"))
	for _, part := range others {
		s.fault(manifest.Start, part)
	}
	s.ends(id, orders.Shipped, "")

	// Without that database, it says so.
	s.fault(manifest.Stop, "postgres")
	_, err := s.Place(t.Context(), saga.Ships.Request, "")
	require.True(t, httpapi.HasStatus(err, 503), err)
	require.False(t, ready("orders"))
	require.False(t, reported[status.Stack](t, s.on("status")...).Styles[kit.Choreography].Servers["postgres"])

	require.Regexp(t, `orders +degraded +\?`, succeeds(t, s.on("status")...), "an unknown backlog is not zero")

	// A standby, as the old primary is after a failover, is no better than none.
	require.NoError(t, os.WriteFile(filepath.Join(s.Local.Dir, "postgres", "data", "standby.signal"), nil, 0o644))
	s.fault(manifest.Start, "postgres")
	err = postgres.Migrate(t.Context(), s.Parts["orders"].DatabaseURL)
	require.True(t, client.Unreachable(err), "a starting service waits")
	_, err = s.Place(t.Context(), saga.Ships.Request, "")
	require.True(t, httpapi.HasStatus(err, 503), err)
	require.False(t, ready("orders"))
	testbed.Until(t, s.DB("orders"), `SELECT pg_promote()`)
	s.ships()

	// A memory alarm blocks publishers for longer than any timeout, and costs nothing.
	control := func(args ...string) {
		_, err := s.Local.RabbitMQ.Control(t.Context(), args...)
		require.NoError(t, err)
	}
	control("set_vm_memory_high_watermark", "0.000001")
	id = s.place("tok_ok", "book")
	testbed.Until(t, s.DB("orders"), `
		SELECT published_at IS NULL AND created_at < now() - interval '6 s'
		FROM outbox WHERE aggregate = $1`, id)
	control("set_vm_memory_high_watermark", "0.6")
	s.ends(id, orders.Shipped, "")

	// A wiped broker loses what it held. Republishing mends one order, and the sweep ends another.
	s.fault(manifest.Stop, "fulfillment")
	swept, mended := s.place("tok_ok", "book"), s.place("tok_ok", "book")
	testbed.Until(t, s.DB("orders"), `SELECT count(*) = 2 FROM orders WHERE status = 'paid'`)
	testbed.Until(t, s.DB("billing"), `SELECT bool_and(published_at IS NOT NULL) FROM outbox`)
	s.fault(manifest.Stop, "broker")
	require.NoError(t, os.RemoveAll(filepath.Join(s.Local.Dir, "rabbitmq", "data")))
	s.fault(manifest.Start, "broker")
	s.fault(manifest.Start, "fulfillment")
	testbed.Exec(t, s.DB("orders"), `UPDATE orders SET sweep_at = now() WHERE id = $1`, swept)
	s.ends(swept, orders.Cancelled, "deadline")
	succeeds(t, s.on("republish", "--since", time.Now().Add(-time.Hour).Format(time.RFC3339))...)
	s.ends(mended, orders.Shipped, "")
	s.passesAudit()
	for _, svc := range s.Topology().Services {
		attempted := testbed.Value[int](t, s.DB(svc.Name), `SELECT count(*) FROM outbox WHERE attempts > 0`)
		require.Zero(t, attempted, svc.Name)
	}
}

func TestHungReplicasAreCoveredByTheOthers(t *testing.T) {
	s := open(t, testbed.Options{Replicas: 2})
	sent, err := load.Send(t.Context(), s.System, load.Plan{Runs: 600})
	require.NoError(t, err)
	for _, svc := range s.Topology().Services {
		replica := s.Local.Parts(svc.Name, "")[0]
		replica.Signal(syscall.SIGSTOP)
		defer replica.Signal(syscall.SIGCONT)
	}
	testbed.Until(t, s.DB("notifications"), `SELECT count(*) = $1 FROM emails`, 2*len(sent.IDs))
	testbed.Until(t, s.DB("orders"), `SELECT bool_and(status = 'shipped') FROM orders`)
	s.passesAudit()
}

func TestNoTransactionIsOpenDuringAGatewayCallAndCallsOverlap(t *testing.T) {
	s := open(t, testbed.Options{})
	gateway := s.Local.Parts("gateway", "")[0]
	gateway.Signal(syscall.SIGSTOP)
	sent, err := load.Send(t.Context(), s.System, load.Plan{Runs: 200})
	require.NoError(t, err)
	testbed.Eventually(t, "all are calling at once", func() bool {
		return get[readiness](s, "billing", "/readyz").InFlight == 200
	})
	s.traceWhen(events.OrderID(sent.IDs[0]), func(t *trace.Trace) bool {
		return strings.Contains(t.Waiting[0], "is being handled by billing now")
	})
	testbed.Until(t, s.DB("billing"), `
		SELECT count(xact_start) = 0 FROM pg_stat_activity
		WHERE datname = current_database() AND pid <> pg_backend_pid()`)
	require.EqualValues(t, 200, get[readiness](s, "billing", "/readyz").InFlight)
	gateway.Signal(syscall.SIGCONT)
	require.Equal(t, 200, s.passesAudit().Outcomes["shipped"])
	keys := testbed.Value[string](t, s.DB("gateway"), `SELECT charge_keys FROM ledger WHERE order_id = $1`, sent.IDs[0])
	require.Equal(t, "{charge:"+sent.IDs[0]+"}", keys)
}

func TestUpKeepsItsDataAndLeavesNoProcessHoweverItEnds(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "my stack é")
	on := func(args ...string) []string { return append([]string{"--dir", dir}, args...) }
	var unfinished []string
	for _, ending := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT, syscall.SIGTERM} {
		var log bytes.Buffer
		up := exec.CommandContext(t.Context(), testbed.Binary(t), on("up", "--port", "0")...)
		up.Stdout, up.Stderr = &log, &log
		require.NoError(t, up.Start())
		testbed.Eventually(t, "it is up", func() bool {
			stdout, _, _ := command(t, on("status", "--json")...)
			return strings.Contains(stdout, "{\n  \"ready\": true")
		})
		fails(t, 1, "already running", on("up", "--port", "0")...)

		succeeds(t, on("audit", "--wait", "60s")...)
		for _, id := range unfinished {
			require.Equal(t, orders.Shipped, reported[orders.Order](t, on("order", "show", id)...).Status)
		}
		succeeds(t, on("fault", "stop", "fulfillment")...)
		unfinished = append(unfinished, string(reported[orders.Order](t, on("order", "place")...).ID))
		state := reported[status.Stack](t, on("status")...)

		require.NoError(t, up.Process.Signal(ending))
		require.Equal(t, ending == syscall.SIGKILL, up.Wait() != nil, log.String())
		for _, process := range state.Processes {
			testbed.Eventually(t, process.Name+" is gone", func() bool {
				listed, _ := exec.Command("ps", "-o", "stat=", "-p", fmt.Sprint(process.PID)).Output()
				return process.PID == 0 || len(listed) == 0 || listed[0] == 'Z'
			})
		}
		fails(t, 1, "no stack is running", on("status")...)
		password, err := os.ReadFile(filepath.Join(dir, "password"))
		require.NoError(t, err)
		require.NotContains(t, log.String(), string(password))
		require.Contains(t, log.String(), "emitted order.created")
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "postgres", "data", "PG_VERSION"), []byte("9\n"), 0o600))
	fails(t, 1, "is from PostgreSQL 9", on("up", "--port", "0")...)
}
