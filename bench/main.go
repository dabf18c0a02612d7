// Command bench measures orderflow beside its peers. Run it through scripts/bench.sh.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"orderflow/bench/peers"
	"orderflow/internal/cli/term"
)

type commands struct {
	Race  raceCommand  `cmd:"" default:"withargs" help:"Measure throughput and latency, side by side."`
	Scale scaleCommand `cmd:"" help:"Measure orderflow idle, with a large backlog, and with many orders stored."`
	Mixes mixesCommand `cmd:"" help:"Measure two replicas with 100-line orders, and with a fifth cancelled."`
	Peer  peerCommand  `cmd:"" hidden:""`
}

// Common is the flags of every measurement.
type Common struct {
	Orderflow string `env:"ORDERFLOW_BINARY" required:"" hidden:""`
	JSON      bool   `name:"json" help:"Print JSON alone on standard output."`
	Quick     bool   `help:"A small run, to see that it works."`
}

func printJSON[T any](value T) error { return term.JSON(os.Stdout, value) }

type peerCommand struct {
	Name        string `arg:""`
	Dir         string `arg:""`
	Concurrency int    `arg:""`
}

func (c peerCommand) Run(ctx context.Context) error {
	return peers.Run(ctx, c.Name, c.Dir, c.Concurrency)
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	parsed := kong.Parse(&commands{}, kong.Name("scripts/bench.sh"), kong.BindTo(ctx, (*context.Context)(nil)))
	err := parsed.Run()
	stop()
	parsed.FatalIfErrorf(err)
}
