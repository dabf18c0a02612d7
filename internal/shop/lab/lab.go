// Package lab runs the alternatives to the outbox beside the default, under the same fault, and
// counts what each costs. Its unsafe code runs only in the lab's own throw-away stacks.
package lab

import (
	"context"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"orderflow/internal/shop"
	"orderflow/internal/shop/saga"
	"orderflow/internal/stack"
	"orderflow/kit"
)

const variantNamespace = "lab_variant"

// bench is both sides, on one PostgreSQL and one RabbitMQ.
type bench struct {
	servers *stack.Stack
	sides   [2]*side
}

func (b *bench) each(do func(*side) error) error {
	var both errgroup.Group
	for _, s := range b.sides {
		both.Go(func() error { return do(s) })
	}
	return both.Wait()
}

// Report is what an experiment found.
type Report interface{ Write(io.Writer) }

// Run carries out the experiment.
func (e Experiment) Run(ctx context.Context) (Report, error) {
	ctx, cancel := context.WithTimeout(ctx, 4*time.Minute)
	defer cancel()
	if e.alone != nil {
		return e.alone(ctx)
	}
	return e.besideDefault(ctx)
}

func (e Experiment) besideDefault(ctx context.Context) (Result, error) {
	shared, err := stack.Start(ctx, shop.Options{
		Stopped:          saga.Short.Declared(kit.Choreography).Names(),
		PostgresSettings: []string{"max_prepared_transactions=100"},
	}.Stack())
	if err != nil {
		return Result{}, err
	}
	defer shared.Stop()

	b := &bench{servers: shared, sides: [2]*side{{isVariant: true}, {isVariant: false}}}
	defer func() { _ = b.each((*side).stop) }()
	if err := b.each(func(s *side) error { return s.start(ctx, shared, e) }); err != nil {
		return Result{}, err
	}
	if err := e.fault(ctx, b); err != nil {
		return Result{}, err
	}
	err = b.each(func(s *side) error {
		hasServices := len(e.replaces) < len(s.system.Topology().Services) || !s.isVariant
		return s.audit(ctx, hasServices)
	})
	return Result{Variant: &b.sides[0].Outcome, Default: &b.sides[1].Outcome}, err
}
