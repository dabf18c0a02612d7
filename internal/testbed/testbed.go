// Package testbed gives tests real servers and processes. A package's tests share one PostgreSQL
// and one RabbitMQ, and each has databases and an exchange of its own in them.
package testbed

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"orderflow/internal/inspect/client"
	"orderflow/internal/serve"
	"orderflow/internal/shop"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack"
	"orderflow/internal/stack/programs"
	"orderflow/internal/stack/servers"
	"orderflow/kit"
	"orderflow/shared/postgres"
)

// Timeout is how long a test waits for a condition. It is no measure of speed.
const Timeout = 90 * time.Second

var (
	names    atomic.Int64
	cleanups sync.Map
)

// Main runs a package's tests, and then stops what they started.
func Main(m *testing.M) {
	code := m.Run()
	cleanups.Range(func(_, cleanup any) bool { cleanup.(func())(); return true })
	os.Exit(code)
}

// Root is the project's folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

var shared = sync.OnceValues(func() (*stack.Stack, error) {
	s, err := stack.Start(context.Background(), Options{
		Stopped:          saga.Short.Declared(kit.Choreography).Names(),
		Settings:         serve.Settings{Wiring: serve.Wiring{Relay: "cdc"}},
		PostgresSettings: []string{"max_connections=1000"},
	}.Stack())
	if err == nil {
		cleanups.Store("servers", s.Stop)
	}
	return s, err
})

// Servers returns the package's PostgreSQL and RabbitMQ. Tests that break them start their own.
func Servers(t testing.TB) *stack.Stack {
	t.Helper()
	s, err := shared()
	require.NoError(t, err)
	return s
}

// Name returns a name that no other test has.
func Name() string { return fmt.Sprintf("test%d", names.Add(1)) }

// Database creates a database with the schemas, and returns its URL and a pool.
func Database(t testing.TB, schemas ...postgres.Schema) (string, *sql.DB) {
	t.Helper()
	server, name := Servers(t).PostgresURL, Name()
	require.NoError(t, servers.CreateDatabases(t.Context(), server, name))
	url := servers.DatabaseURL(server, name)
	require.NoError(t, postgres.Migrate(t.Context(), url, schemas...))
	db, err := postgres.OpenPlain(url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return url, db
}

var binary = sync.OnceValues(func() (string, error) {
	dir, err := os.MkdirTemp("", "orderflow-test-")
	if err != nil {
		return "", err
	}
	cleanups.Store("binary", func() { _ = os.RemoveAll(dir) })
	path := filepath.Join(dir, "orderflow")
	output, err := exec.Command("go", "build", "-C", Root(), "-o", path, "./cmd/orderflow").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return path, nil
})

// Binary returns the orderflow binary, built from this source.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	require.NoError(t, err)
	return path
}

// Options describe a stack of the shop.
type Options = shop.Options

// Stack is a running stack, with its first style's system.
type Stack struct {
	shop.Shop
	Local *stack.Stack
	Reach *client.Stack
}

// Start runs a stack on the package's servers.
func Start(t testing.TB, options Options) Stack {
	t.Helper()
	options.PostgresURL = Servers(t).PostgresURL
	options.Settings.AMQPURL = Servers(t).Settings.AMQPURL
	options.Settings.Namespace = Name()
	return StartAlone(t, options)
}

// StartAlone runs a stack with servers of its own, for those that options do not name.
func StartAlone(t testing.TB, options Options) Stack {
	t.Helper()
	options.Executable = Binary(t)
	local, err := stack.Start(t.Context(), options.Stack())
	require.NoError(t, err)
	t.Cleanup(local.Stop)
	reach, err := local.Connect()
	require.NoError(t, err)
	t.Cleanup(reach.Close)
	return Stack{shop.Own(reach.Systems[0]), local, reach}
}

var installing sync.Mutex

// Program returns the path of an outside program, installing it if it is missing.
func Program(t testing.TB, program programs.Program) string {
	t.Helper()
	installing.Lock()
	defer installing.Unlock()
	require.NoError(t, program.Install(t.Context(), os.Stderr))
	folder, err := program.Find()
	require.NoError(t, err)
	return filepath.Join(folder, program.Executable)
}

// Eventually waits until condition holds.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Timeout); !condition(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// Value returns the one value that a query yields.
func Value[T any](t testing.TB, db postgres.Querier, query string, args ...any) (value T) {
	t.Helper()
	require.NoError(t, db.QueryRowContext(context.Background(), query, args...).Scan(&value))
	return value
}

// Until waits until a query yields true.
func Until(t testing.TB, db postgres.Querier, query string, args ...any) {
	t.Helper()
	Eventually(t, query, func() (holds bool) {
		return db.QueryRowContext(context.Background(), query, args...).Scan(&holds) == nil && holds
	})
}

// Exec runs a statement that must succeed.
func Exec(t testing.TB, db postgres.Querier, statement string, args ...any) {
	t.Helper()
	_, err := db.ExecContext(context.Background(), statement, args...)
	require.NoError(t, err)
}

// Address returns a free loopback address.
func Address(t testing.TB) string { return servers.Loopback(Servers(t).Ports.Next()) }

// Background runs work until the test ends, and fails the test if work does.
func Background(t testing.TB, work func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- work(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(t, <-done)
	})
	t.Cleanup(stop)
	return stop
}
