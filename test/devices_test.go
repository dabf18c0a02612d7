package test

import (
	"context"
	"database/sql"
	"encoding/json/jsontext"
	"net/http"
	"testing"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"

	devices "orderflow/examples/devices/contract"
	"orderflow/examples/devices/dashboard"
	"orderflow/examples/devices/registry"
	"orderflow/internal/inspect/deadletters"
	"orderflow/internal/stack/manifest"
	"orderflow/internal/testbed"
	"orderflow/shared/broker"
	"orderflow/shared/httpapi"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

func TestToolsServeASystemThatTheyDoNotKnow(t *testing.T) {
	t.Parallel()
	topology := service.Topology{
		Exchange: testbed.Name(),
		Services: []service.Service{registry.Service(), dashboard.Service()},
	}
	inspect := service.When("POST /inspections")
	quiet := service.Service{Name: "inspector", Triggers: []service.Trigger{inspect}}
	quiet.Routes = func(server *httpapi.Server, store service.Store) {
		server.POST("/inspections", func(c echo.Context) error {
			ctx := c.Request().Context()
			return inspect.Transact(ctx, store, "door", func(_ context.Context, tx *service.Tx) error {
				tx.Record(service.Did("found nothing wrong"))
				return nil
			})
		})
	}
	topology.Services = append([]service.Service{quiet}, topology.Services...)
	m := manifest.Manifest{AMQPURLs: testbed.Servers(t).Settings.AMQPURL, Services: map[string]manifest.Part{}}
	var db *sql.DB
	for _, svc := range topology.Services {
		config := runner.Config{Topology: topology, RetryBase: time.Millisecond}
		config.HTTP = httpapi.Config{Listen: testbed.Address(t), Sandbox: true}
		config.DatabaseURL, db = testbed.Database(t, runner.Schemas(svc)...)
		config.Transport, _ = broker.New(m.AMQPURLs, topology)
		m.Services[svc.Name] = manifest.Part{
			URLs:        []string{"http://" + config.HTTP.Listen},
			DatabaseURL: config.DatabaseURL,
		}
		testbed.Background(t, func(ctx context.Context) error { return runner.Run(ctx, svc, config) })
	}
	dir := t.TempDir()
	require.NoError(t, m.Write(dir))
	on := func(args ...string) []string { return append([]string{"--dir", dir}, args...) }

	testbed.Exec(t, db, `ALTER TABLE tiles ADD CONSTRAINT broken CHECK (false)`)
	testbed.Eventually(t, "the registry takes it", func() bool {
		_, err := httpapi.Call[devices.ConfigUpdated](t.Context(), httpapi.Client{URL: m.Services["registry"].URLs[0]},
			httpapi.Request{Method: http.MethodPut, Path: "/devices/lamp/configuration",
				Body: devices.Configuration{Firmware: "1.0", ReportSeconds: 1}})
		return err == nil
	})
	testbed.Until(t, db, `SELECT count(dead_at) = 1 FROM outbox`)
	require.Regexp(t, `(?s)registry +up.*dashboard has 1 dead letter`, succeeds(t, on("status")...))
	letter := reported[[]deadletters.Letter](t, on("dlq", "list")...)[0]
	require.Contains(t, succeeds(t, on("trace", "lamp")...), "dlq replay "+letter.ID)
	fails(t, 1, "--force", on("dlq", "discard", letter.ID)...)
	succeeds(t, on("dlq", "discard", "--force", letter.ID)...)

	testbed.Exec(t, db, `ALTER TABLE tiles DROP CONSTRAINT broken`)
	succeeds(t, on("republish", "--since", "1h")...)
	testbed.Until(t, db, `SELECT count(*) = 1 FROM tiles`)
	traced := succeeds(t, on("trace", "lamp")...)
	require.Contains(t, traced, "PUT /devices/{id}/configuration → device.config.updated")
	require.NotContains(t, traced, "discarded")
	for _, needsTheSystem := range [][]string{{"audit"}, {"verify"}, {"explore"}, {"load"}, {"order", "list"}} {
		fails(t, 1, "which are not this program's", on(needsTheSystem...)...)
	}
	drawn := succeeds(t, on("flow")...)
	require.Contains(t, drawn, "device.config.updated")
	require.NotContains(t, drawn, "order")
	_, err := httpapi.Call[jsontext.Value](t.Context(), httpapi.Client{URL: m.Services["inspector"].URLs[0]},
		httpapi.Request{Method: http.MethodPost, Path: "/inspections"})
	require.NoError(t, err)
	require.Regexp(t, `POST /inspections\s+found nothing wrong`, succeeds(t, on("trace", "door")...),
		"a request that emits nothing has its trace")
	fails(t, 1, "no service has an event", on("trace", "fan")...)
}
