//go:build all

package test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"orderflow/internal/stack/programs"
	"orderflow/internal/stack/servers"
	"orderflow/internal/stack/supervise"
	"orderflow/internal/testbed"
	"orderflow/shared/failure"
	"orderflow/shared/postgres"
)

var pgbouncer = programs.Program{
	Name: "PgBouncer", Executable: "pgbouncer", Folders: []string{"/usr/sbin"}, Apt: "pgbouncer", Brew: "pgbouncer",
}

// pooled returns the URL of a new database behind a PgBouncer with these settings.
func pooled(t *testing.T, settings string) string {
	direct, _ := testbed.Database(t)
	server, err := url.Parse(direct)
	require.NoError(t, err)
	password, _ := server.User.Password()
	_, port, _ := net.SplitHostPort(testbed.Address(t))
	config := filepath.Join(t.TempDir(), "pgbouncer.ini")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, "[databases]\n* = host=127.0.0.1 port=%s "+
		"user=orderflow password=%s\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %s\nunix_socket_dir =\n"+
		"auth_type = any\nignore_startup_parameters = extra_float_digits\n%s\n",
		server.Port(), password, port, settings), 0o644))
	args := []string{config}
	if os.Geteuid() == 0 {
		args = append(args, "--user", "nobody")
	}
	through, program := strings.Replace(direct, server.Port(), port, 1), testbed.Program(t, pgbouncer)
	supervised(t, supervise.Spec{
		Name: "pgbouncer", Command: func() *exec.Cmd { return exec.Command(program, args...) },
		Ready: func(ctx context.Context, _ int) error { return servers.CreateDatabases(ctx, through) },
	})
	return through
}

// hold opens transactions until there are n or one fails, and ends them when release is called.
func hold(t *testing.T, databaseURL string, n int) (release func(), err error) {
	db, err := postgres.OpenPlain(databaseURL)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	for i := 0; i < n && err == nil; i++ {
		_, err = db.BeginTx(ctx, nil)
	}
	return func() { cancel(); _ = db.Close() }, err
}

func TestPoolerInTransactionModeIsRefused(t *testing.T) {
	t.Parallel()
	require.NoError(t, postgres.Migrate(t.Context(), pooled(t, "pool_mode = session")))
	for _, inTurn := range []string{"0", "1"} {
		through := pooled(t, "pool_mode = transaction\nserver_round_robin = "+inTurn)
		db, err := postgres.OpenPlain(through)
		require.NoError(t, err)
		var together errgroup.Group // so that the pooler has two sessions to take in turn
		for range 2 {
			together.Go(func() error { _, err := db.Exec(`SELECT pg_sleep(0.5)`); return err })
		}
		require.NoError(t, errors.Join(together.Wait(), db.Close()))
		require.ErrorContains(t, postgres.Migrate(t.Context(), through), "use session mode")
		fails(t, 1, "use session mode", "serve", "orders", "--database-url", through,
			"--amqp-url", "amqp://127.0.0.1:1",
			"--listen", testbed.Address(t))
	}
}

func TestFullPoolerIsAnOutage(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"max_client_conn = 2", "default_pool_size = 2\nquery_wait_timeout = 1"} {
		release, err := hold(t, pooled(t, "pool_mode = session\n"+limit), 3)
		release()
		require.Equal(t, failure.Outage, failure.KindOf(err), "%s: %v", limit, err)
	}
	_, db := testbed.Database(t)
	_, err := db.Exec("SELECT '\x00'")
	require.True(t, postgres.Is(err, "protocol_violation"), err)
	require.Equal(t, failure.Retryable, failure.KindOf(err), "PostgreSQL's own 08P01 is the statement's fault")
}
