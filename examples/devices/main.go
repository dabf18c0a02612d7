// Command devices shows the shared packages in another domain. A registry stores each device's
// configuration, and a dashboard follows it, although events come twice and in any order.
//
// README.md, beside this file, says how to run it.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"orderflow/examples/devices/dashboard"
	"orderflow/examples/devices/registry"
	"orderflow/shared/broker"
	"orderflow/shared/httpapi"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Getenv)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// run keeps both services in one process for brevity. Each could as well have its own.
func run(ctx context.Context, setting func(string) string) error {
	topology := service.Topology{
		Exchange: "devices",
		Services: []service.Service{registry.Service(), dashboard.Service()},
	}
	addresses := []string{"127.0.0.1:8201", "127.0.0.1:8202"}
	for _, name := range []string{"ADMIN_TOKEN", "AMQP_URL", "REGISTRY_DATABASE_URL", "DASHBOARD_DATABASE_URL"} {
		if setting(name) == "" {
			return fmt.Errorf("set %s; examples/devices/README.md shows how", name)
		}
	}
	services, ctx := errgroup.WithContext(ctx)
	for i, svc := range topology.Services {
		services.Go(func() error {
			transport, err := broker.New([]string{setting("AMQP_URL")}, topology)
			if err != nil {
				return err
			}
			prefix := strings.ToUpper(svc.Name)
			return runner.Run(ctx, svc, runner.Config{
				HTTP: httpapi.Config{
					Listen: cmp.Or(setting(prefix+"_LISTEN"), addresses[i]), AdminToken: setting("ADMIN_TOKEN"),
				},
				DatabaseURL: setting(prefix + "_DATABASE_URL"),
				Topology:    topology,
				Transport:   transport,
			})
		})
	}
	return services.Wait()
}
