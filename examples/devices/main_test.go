package main

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/examples/devices/contract"
	"orderflow/internal/testbed"
	"orderflow/shared/httpapi"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestDashboardConvergesDespiteDuplicatesAndReordering(t *testing.T) {
	registryURL, registryDB := testbed.Database(t)
	dashboardURL, dashboardDB := testbed.Database(t)
	settings := map[string]string{
		"ADMIN_TOKEN":            "secret",
		"AMQP_URL":               testbed.Servers(t).Settings.AMQPURL[0],
		"REGISTRY_DATABASE_URL":  registryURL,
		"DASHBOARD_DATABASE_URL": dashboardURL,
		"REGISTRY_LISTEN":        testbed.Address(t),
		"DASHBOARD_LISTEN":       testbed.Address(t),
	}
	getenv := func(name string) string { return settings[name] }
	testbed.Background(t, func(ctx context.Context) error { return run(ctx, getenv) })
	registry := httpapi.Client{URL: "http://" + settings["REGISTRY_LISTEN"], Token: "secret"}
	dashboard := httpapi.Client{URL: "http://" + settings["DASHBOARD_LISTEN"], Token: "secret"}

	var newest contract.ConfigUpdated
	for seconds := range int64(5) {
		testbed.Eventually(t, "the registry takes it", func() bool {
			var err error
			newest, err = httpapi.Call[contract.ConfigUpdated](t.Context(), registry, httpapi.Request{
				Method: http.MethodPut,
				Path:   "/devices/lamp/configuration",
				Body:   contract.Configuration{Firmware: "1.0", ReportSeconds: seconds + 1},
			})
			return err == nil
		})
	}
	testbed.Until(t, dashboardDB, `SELECT count(*) = 5 FROM inbox`)

	// The old versions come again, after the newest: two as copies, and two that the inbox has forgotten.
	testbed.Exec(t, dashboardDB, `
		DELETE FROM inbox WHERE event_id IN (SELECT event_id FROM inbox ORDER BY event_id LIMIT 2)`)
	testbed.Exec(t, registryDB, `UPDATE outbox SET published_at = NULL WHERE seq < 5`)
	testbed.Until(t, dashboardDB, `SELECT count(*) = 5 AND sum(duplicates) >= 2 FROM inbox`)

	list := httpapi.Request{Method: http.MethodGet, Path: "/devices"}
	shown, err := httpapi.Call[[]contract.ConfigUpdated](t.Context(), dashboard, list)
	require.NoError(t, err)
	require.EqualValues(t, 5, newest.Version)
	require.Equal(t, []contract.ConfigUpdated{newest}, shown)
}
