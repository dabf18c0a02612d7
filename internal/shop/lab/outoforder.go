package lab

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"orderflow/examples/devices/contract"
	"orderflow/examples/devices/dashboard"
	"orderflow/examples/devices/registry"
	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/client"
	"orderflow/internal/shop"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack"
	"orderflow/internal/stack/servers"
	"orderflow/kit"
	"orderflow/shared/broker"
	"orderflow/shared/httpapi"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

// Staleness is how many devices each dashboard shows with an old configuration, once all is delivered.
type Staleness struct {
	Devices int `json:"devices"`
	Updates int `json:"updates_each"`
	Variant int `json:"variant_stale"`
	Default int `json:"default_stale"`
}

// Write prints both dashboards side by side.
func (s Staleness) Write(out io.Writer) {
	term.Table(out, []string{"", "variant", "default"},
		[]string{fmt.Sprintf("stale, of %d devices", s.Devices), fmt.Sprint(s.Variant), fmt.Sprint(s.Default)})
}

// lastWriteWins is the dashboard's handler without its version check. DO NOT COPY.
func lastWriteWins(ctx context.Context, tx *service.Tx, e contract.ConfigUpdated) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO tiles VALUES ($1, $2, $3) ON CONFLICT (device_id) DO UPDATE SET version = $2, latest = $3`,
		e.DeviceID, e.Version, postgres.AsJSON(&e))
	return err
}

func outOfOrder(ctx context.Context) (Report, error) {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // the services run in this process
	local, err := stack.Start(ctx, shop.Options{Stopped: saga.Short.Declared(kit.Choreography).Names()}.Stack())
	if err != nil {
		return nil, err
	}
	defer local.Stop()
	variant := dashboard.Service()
	variant.Name, variant.Handlers = "variant", []service.Handler{service.On("show-configuration", lastWriteWins)}
	topology := service.Topology{
		Exchange: "devices", Services: []service.Service{registry.Service(), variant, dashboard.Service()},
	}

	ctx, stop := context.WithCancel(ctx)
	running, ctx := errgroup.WithContext(ctx)
	defer func() { stop(); _ = running.Wait() }()
	var addresses []string
	var databases []*sql.DB
	for _, svc := range topology.Services {
		config := runner.Config{Topology: topology, DatabaseURL: servers.DatabaseURL(local.PostgresURL, svc.Name)}
		config.HTTP = httpapi.Config{Listen: servers.Loopback(local.Ports.Next()), Sandbox: true}
		if err := servers.CreateDatabases(ctx, local.PostgresURL, svc.Name); err != nil {
			return nil, err
		}
		if config.Transport, err = broker.New(local.Settings.AMQPURL, topology); err != nil {
			return nil, err
		}
		db, err := postgres.OpenPlain(config.DatabaseURL)
		if err != nil {
			return nil, err
		}
		defer db.Close()
		addresses, databases = append(addresses, "http://"+config.HTTP.Listen), append(databases, db)
		running.Go(func() error { return runner.Run(ctx, svc, config) })
	}
	for _, url := range addresses {
		reconnect.Keep(ctx, "reach a service", func() error {
			_, err := runner.Probe(ctx, httpapi.Client{URL: url})
			return err
		})
	}
	return updateDevices(ctx, httpapi.Client{URL: addresses[0]}, databases[1], databases[2])
}

// updateDevices is one client, which waits for each answer before it sends the next update.
func updateDevices(ctx context.Context, registry httpapi.Client, variant, checked *sql.DB) (Staleness, error) {
	result := Staleness{Devices: 200, Updates: 5}
	for i := range result.Devices * result.Updates {
		if err := client.Persist(ctx, func() error {
			_, err := httpapi.Call[contract.ConfigUpdated](ctx, registry, httpapi.Request{
				Method: http.MethodPut, Path: fmt.Sprintf("/devices/%d/configuration", i/result.Updates),
				Body: contract.Configuration{Firmware: "1.0", ReportSeconds: int64(i + 1)},
			})
			return err
		}); err != nil {
			return result, err
		}
	}
	for db, stale := range map[*sql.DB]*int{variant: &result.Variant, checked: &result.Default} {
		err := client.Until(ctx, db, 50*time.Millisecond, `SELECT count(*) >= $1 FROM inbox`,
			result.Devices*result.Updates)
		if err == nil {
			err = db.QueryRowContext(ctx, `SELECT count(*) FROM tiles WHERE version < $1`, result.Updates).Scan(stale)
		}
		if err != nil {
			return result, err
		}
	}
	return result, nil
}
