// Command signup is the system that docs/adopting.md builds: `signup accounts` and `signup credits`.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"orderflow/examples/signup/accounts"
	"orderflow/examples/signup/credits"
	"orderflow/shared/broker"
	"orderflow/shared/httpapi"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[len(os.Args)-1], os.Getenv)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// guide: run

func run(ctx context.Context, name string, setting func(string) string) error {
	topology := service.Topology{Exchange: "signup", Services: []service.Service{accounts.Service(), credits.Service()}}
	svc, known := topology.Service(name)
	if !known {
		return fmt.Errorf("name a service: accounts or credits, not %q", name)
	}
	transport, err := broker.New([]string{setting("AMQP_URL")}, topology)
	if err != nil {
		return err
	}
	return runner.Run(ctx, svc, runner.Config{
		HTTP: httpapi.Config{Listen: setting("LISTEN")}, DatabaseURL: setting("DATABASE_URL"),
		Topology: topology, Transport: transport,
	})
}
