// Package test holds the tests that cross services. Those tagged "all" need a browser or further servers.
package test

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"log/slog"
	"net/http"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"orderflow/internal/inspect/audit"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/serve"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack/manifest"
	"orderflow/internal/testbed"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	testbed.Main(m)
}

// shop is a stack under test, as its users reach it.
type shop struct {
	testbed.Stack
	t *testing.T
}

var quickRetries = serve.Settings{RetryBase: 10 * time.Millisecond}

func open(t *testing.T, options testbed.Options) shop {
	t.Parallel()
	return shop{testbed.Start(t, options), t}
}

func (s shop) patiently() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), testbed.Timeout)
	s.t.Cleanup(cancel)
	return ctx
}

func (s shop) place(token string, skus ...string) events.OrderID {
	s.t.Helper()
	begun, err := s.PersistentCustomer().Play(s.patiently(), saga.Placing(saga.Request(token, skus...)))
	require.NoError(s.t, err)
	return events.OrderID(begun[0].ID)
}

func (s shop) cancel(id events.OrderID) {
	s.t.Helper()
	_, err := s.Cancel(s.patiently(), id)
	require.NoError(s.t, err)
}

// ends waits for the order's final status, and checks its outcome.
func (s shop) ends(id events.OrderID, status orders.Status, reason events.Reason) orders.Order {
	s.t.Helper()
	order, err := s.Await(s.patiently(), id)
	require.NoError(s.t, err)
	require.Equal(s.t, status, order.Status)
	require.EqualValues(s.t, reason, order.Reason)
	return order
}

func (s shop) ships() { s.t.Helper(); s.ends(s.place("tok_ok", "book"), orders.Shipped, "") }

func (s shop) traceWhen(id events.OrderID, done func(*trace.Trace) bool) *trace.Trace {
	s.t.Helper()
	found, err := trace.Await(s.patiently(), s.System, string(id), done)
	require.NoError(s.t, err)
	return found
}

func (s shop) fault(action manifest.Action, target string) {
	s.t.Helper()
	require.NoError(s.t, s.Reach.Fault(s.patiently(), manifest.Fault{Action: action, Target: target}))
}

func (s shop) passesAudit() audit.Report {
	s.t.Helper()
	report, err := audit.Await(s.t.Context(), []*client.System{s.System}, testbed.Timeout, nil)
	require.NoError(s.t, err)
	require.NoError(s.t, report.Err(), "%v", report.Violations)
	require.Zero(s.t, report.DeadLetters)
	return report
}

func get[T any](s shop, part, path string) T {
	s.t.Helper()
	answer, err := client.Call[T](s.patiently(), s.System, part, httpapi.Request{Method: http.MethodGet, Path: path})
	require.NoError(s.t, err)
	return answer
}

// command runs the binary, and returns its standard output, its standard error and its exit code.
func command(t *testing.T, args ...string) (string, string, int) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), testbed.Binary(t), args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.TempDir(), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		_, exited := errors.AsType[*exec.ExitError](err)
		require.True(t, exited, err)
	}
	return stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()
}

func succeeds(t *testing.T, args ...string) string {
	t.Helper()
	stdout, stderr, code := command(t, args...)
	require.Zero(t, code, "%v\n%s%s", args, stdout, stderr)
	return stdout
}

func fails(t *testing.T, code int, saying string, args ...string) {
	t.Helper()
	stdout, stderr, got := command(t, args...)
	require.Equal(t, code, got, "%v\n%s%s", args, stdout, stderr)
	require.Contains(t, stdout+stderr, saying)
}

func reported[T any](t *testing.T, args ...string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(succeeds(t, append(args, "--json")...)), &value, events.Format))
	return value
}

// on prefixes a command line with the stack's folder.
func (s shop) on(args ...string) []string { return append([]string{"--dir", s.Local.Dir}, args...) }
