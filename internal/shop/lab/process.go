package lab

import (
	"context"
	"errors"

	"orderflow/internal/shop/standin"
	"orderflow/shared/broker"
)

// process is what a variant's process works with.
type process struct {
	standin.Shop
	listen  string
	replica int
	broker  *broker.Broker
}

// Serve runs the experiment's unsafe variant in the lab's stack in dir. It refuses any other stack.
func (e Experiment) Serve(ctx context.Context, dir, listen string, replica int) error {
	shop, err := standin.Open(dir)
	if err != nil {
		return err
	}
	if shop.Namespace != variantNamespace {
		return errors.New("this code loses orders on purpose, and runs only under `orderflow lab`")
	}
	queues, err := broker.New(shop.AMQPURLs, shop.Topology)
	if err != nil {
		return err
	}
	return e.serve(ctx, &process{Shop: shop, listen: listen, replica: replica, broker: queues})
}
