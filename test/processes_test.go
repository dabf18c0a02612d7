package test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/internal/stack/supervise"
	"orderflow/shared/runner"
)

type readiness = runner.Readiness

// supervised runs a process until the test ends.
func supervised(t *testing.T, spec supervise.Spec) *supervise.Process {
	t.Helper()
	process := &supervise.Process{Spec: spec}
	t.Cleanup(process.Stop)
	require.NoError(t, process.Start(t.Context()))
	return process
}

// server runs an outside program that is ready once url answers 200.
func server(t *testing.T, url, program string, args ...string) {
	t.Helper()
	supervised(t, supervise.Spec{
		Name: program, Command: func() *exec.Cmd { return exec.Command(program, args...) },
		Ready: func(context.Context, int) error { _, err := tryFetch(url); return err },
	})
}

func tryFetch(url string) (string, error) {
	response, err := http.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return string(body), err
}

func fetch(t *testing.T, url string) string {
	t.Helper()
	body, err := tryFetch(url)
	require.NoError(t, err, body)
	return body
}

// run runs an outside program in dir, and returns what it printed.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s %v\n%s", program, args, output)
	return string(output)
}
