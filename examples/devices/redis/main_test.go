//go:build all

package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"orderflow/examples/devices/contract"
	"orderflow/internal/stack/programs"
	"orderflow/internal/stack/supervise"
	"orderflow/internal/testbed"
	"orderflow/shared/httpapi"
	"orderflow/shared/runner"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestNoUpdateIsLostWhenRedisIsKilled(t *testing.T) {
	address, dir := testbed.Address(t), t.TempDir()
	program := testbed.Program(t,
		programs.Program{Name: "Redis", Executable: "redis-server", Apt: "redis-server", Brew: "redis"})
	host, port, _ := net.SplitHostPort(address)
	probe := redis.NewClient(&redis.Options{Addr: address})
	server := &supervise.Process{
		Name: "redis", Ready: func(ctx context.Context, _ int) error { return probe.Ping(ctx).Err() },
		Command: func() *exec.Cmd {
			return exec.Command(program, "--bind", host, "--port", port, "--dir", dir,
				"--appendonly", "yes", "--appendfsync", "always")
		}}
	t.Cleanup(server.Stop)

	registryURL, registryDB := testbed.Database(t)
	dashboardURL, dashboardDB := testbed.Database(t)
	settings := map[string]string{
		"REDIS_URL": "redis://" + address, "REGISTRY_DATABASE_URL": registryURL, "DASHBOARD_DATABASE_URL": dashboardURL,
		"REGISTRY_LISTEN": testbed.Address(t), "DASHBOARD_LISTEN": testbed.Address(t), "ADMIN_TOKEN": "secret",
	}
	getenv := func(name string) string { return settings[name] }
	testbed.Background(t, func(ctx context.Context) error { return run(ctx, getenv) })
	testbed.Until(t, dashboardDB, `SELECT count(*) = 0 FROM tiles`)
	_, err := runner.Probe(t.Context(), httpapi.Client{URL: "http://" + settings["DASHBOARD_LISTEN"]})
	require.True(t, httpapi.HasStatus(err, http.StatusServiceUnavailable), "it waits for Redis: %v", err)
	require.NoError(t, server.Start(t.Context()))
	foreign := &redis.XAddArgs{Stream: "devices.dashboard", Values: []string{"not", "ours"}}
	require.NoError(t, probe.XAdd(t.Context(), foreign).Err())
	testbed.Until(t, dashboardDB, `SELECT count(dead_at) = 1 FROM outbox`)

	const devices = 300
	for i := range devices {
		testbed.Eventually(t, "the registry takes it", func() bool {
			_, err := httpapi.Call[contract.ConfigUpdated](
				t.Context(),
				httpapi.Client{URL: "http://" + settings["REGISTRY_LISTEN"], Token: "secret"},
				httpapi.Request{Method: http.MethodPut, Path: fmt.Sprintf("/devices/%d/configuration", i),
					Body: contract.Configuration{Firmware: "1.0", ReportSeconds: 1}},
			)
			return err == nil
		})
		if i == devices/3 { // with confirmed messages in the stream that nobody has handled
			holding, err := dashboardDB.Begin()
			require.NoError(t, err)
			testbed.Exec(t, holding, `LOCK tiles`)
			testbed.Exec(t, registryDB, `UPDATE outbox SET published_at = NULL`)
			testbed.Until(t, registryDB, `SELECT count(*) = count(published_at) FROM outbox`)
			server.Kill()
			require.NoError(t, holding.Rollback())
		}
	}
	testbed.Until(t, dashboardDB, `SELECT count(*) = $1 FROM tiles`, devices)
	require.Zero(t, testbed.Value[int](t, registryDB, `SELECT count(dead_at) FROM outbox`))
}
