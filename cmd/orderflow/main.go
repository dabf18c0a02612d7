// Command orderflow runs an order system built on the transactional outbox and sagas, and the tools around it.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"orderflow/internal/cli"
)

func main() {
	// With SIGPIPE caught too, `orderflow demo | head` still cleans up after itself.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	code := cli.Run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
