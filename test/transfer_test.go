//go:build all

package test

import (
	"encoding/json/v2"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/internal/experiment/load"
	"orderflow/internal/experiment/verify"
	"orderflow/internal/inspect/audit"
	"orderflow/internal/inspect/status"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/testbed"
	"orderflow/shared/events"
	"orderflow/shared/postgres"
)

// module is a copy of examples/transfer, as a user has it.
type module struct {
	t   *testing.T
	dir string
}

func newModule(t *testing.T) module {
	m := module{t, filepath.Join(t.TempDir(), "my saga")}
	run(t, ".", filepath.Join(testbed.Root(), "scripts/new.sh"), m.dir)
	return m
}

// try runs a command in the module, and returns its standard output and error.
func (m module) try(command string, args ...string) (stdout, stderr string, _ error) {
	var out, complaints strings.Builder
	cmd := exec.CommandContext(m.t.Context(), command, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = m.dir, &out, &complaints
	cmd.Env = append(os.Environ(), "ORDERFLOW_DIR="+filepath.Join(m.dir, "stack"))
	err := cmd.Run()
	return out.String(), complaints.String(), err
}

func (m module) do(command string, args ...string) string {
	m.t.Helper()
	stdout, stderr, err := m.try(command, args...)
	require.NoError(m.t, err, "%v\n%s%s", args, stdout, stderr)
	return stdout
}

func (m module) reported[T any](args ...string) (value T) {
	m.t.Helper()
	require.NoError(m.t, json.Unmarshal([]byte(m.do("./transfer", append(args, "--json")...)), &value, events.Format))
	return value
}

func (m module) replace(file, old, with string) {
	m.t.Helper()
	path := filepath.Join(m.dir, file)
	text, err := os.ReadFile(path)
	require.NoError(m.t, err)
	require.Contains(m.t, string(text), old)
	require.NoError(m.t, os.WriteFile(path, []byte(strings.Replace(string(text), old, with, 1)), 0o644))
}

// up runs the module's stack, on the package's servers, until the test ends.
func (m module) up() status.Stack {
	servers := testbed.Servers(m.t)
	up := exec.Command("./transfer", "--dir", "stack", "up", "--port", "0", "--namespace", testbed.Name(),
		"--postgres-url", servers.PostgresURL, "--amqp-url", servers.Settings.AMQPURL[0])
	up.Dir = m.dir
	require.NoError(m.t, up.Start())
	m.t.Cleanup(func() {
		require.NoError(m.t, up.Process.Signal(syscall.SIGINT))
		require.NoError(m.t, up.Wait())
	})
	testbed.Eventually(m.t, "it is up", func() bool {
		_, err := os.Stat(filepath.Join(m.dir, "stack", "stack.json"))
		return err == nil
	})
	return m.reported[status.Stack]("status")
}

func TestATeamsOwnSagaGetsTheTools(t *testing.T) {
	t.Parallel()
	m := newModule(t)
	m.do("go", "test", "./...")
	require.NotRegexp(t, `orderflow/(services|examples|internal/shop)`, m.do("go", "list", "-deps", "./..."))
	served := m.do("go", "list", "-deps", "./cmd/serve")
	require.Contains(t, served, "orderflow/shared/runner")
	require.NotRegexp(t, `orderflow/internal/(console|experiment|inspect|memory|stack)|temporal`, served)

	m.do("go", "build")
	verified := m.reported[verify.Result]("verify")
	require.True(t, verified.Complete)
	require.Contains(t, strings.Join(verified.LeftOut, "\n"), "notify is a plain handler")
	require.Regexp(t, `payee +payer.debited +credit`, m.do("./transfer", "flow"))

	state := m.up()
	require.Contains(t, fetch(t, state.ConsoleURL), "Screening says no")
	pressed, err := http.PostForm(state.ConsoleURL+"/stories", url.Values{"story": {"blocked"}})
	require.NoError(t, err)
	require.NoError(t, pressed.Body.Close())
	page := pressed.Request.URL
	testbed.Eventually(t, "its page has the compensation", func() bool {
		return strings.Contains(fetch(t, page.String()), "the transfer is returned")
	})
	id := filepath.Base(page.Path)
	require.Equal(t, "returned", m.reported[trace.Trace]("trace", " "+strings.ToUpper(id)).Outcome)
	require.Contains(t, fetch(t, state.ConsoleURL+"/subjects"), id)

	theirs := "--dir=" + filepath.Join(m.dir, "stack") // orderflow does not mistake it for the shop
	require.Contains(t, succeeds(t, theirs, "flow"), "payee.bounced")
	require.True(t, reported[status.Stack](t, theirs, "status").Ready)
	fails(t, 1, "not this program's", theirs, "verify")

	require.Equal(t, 40, m.reported[load.Result]("load", "--orders", "40").Subjects)
	report := m.reported[audit.Report]("audit", "--wait", "60s")
	require.Equal(t, 41, report.Subjects)
	require.Empty(t, report.Violations)

	// The same invariants, read by SQL, see damage to a transfer and to what spans transfers.
	db, err := postgres.OpenPlain(state.Styles["choreography"].Services["payer"].DatabaseURL)
	require.NoError(t, err)
	defer db.Close()
	testbed.Exec(t, db, `UPDATE debits SET cents = 7 WHERE transfer_id = $1`, id)
	damaged, _, err := m.try("./transfer", "audit")
	require.Error(t, err)
	require.Contains(t, damaged, id+` its status is "returned", but 7 cents are debited`)
	require.Contains(t, damaged, "after debits of")
}
