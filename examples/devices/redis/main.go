// Command redis runs the devices example on Redis Streams, with its services unchanged.
package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"orderflow/examples/devices/dashboard"
	"orderflow/examples/devices/registry"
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

func run(ctx context.Context, setting func(string) string) error {
	options, err := redis.ParseURL(setting("REDIS_URL"))
	if err != nil { // it may repeat the password
		return errors.New("set REDIS_URL to something like redis://127.0.0.1:6379")
	}
	topology := service.Topology{
		Exchange: "devices",
		Services: []service.Service{registry.Service(), dashboard.Service()},
	}
	addresses := []string{"127.0.0.1:8201", "127.0.0.1:8202"}
	services, ctx := errgroup.WithContext(ctx)
	for i, svc := range topology.Services {
		services.Go(func() error {
			transport, err := newStreams(*options, topology)
			if err != nil {
				return err
			}
			prefix := strings.ToUpper(svc.Name)
			return runner.Run(ctx, svc, runner.Config{
				HTTP: httpapi.Config{
					Listen: cmp.Or(setting(prefix+"_LISTEN"), addresses[i]), AdminToken: setting("ADMIN_TOKEN"),
				},
				DatabaseURL: setting(prefix + "_DATABASE_URL"), Topology: topology, Transport: transport,
			})
		})
	}
	return services.Wait()
}
