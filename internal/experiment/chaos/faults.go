package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"orderflow/internal/stack"
	"orderflow/internal/stack/manifest"
	"orderflow/shared/reconnect"
)

// fault is one thing done to the stack. inject returns once the part is back.
type fault struct {
	name   string
	inject func(context.Context) error
}

// schedule deals faults like cards: each sort comes once before any comes again.
func (r *run) schedule(random *rand.Rand, n int) (faults []fault) {
	for len(faults) < n {
		deck := r.deck(random)
		random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		faults = append(faults, deck...)
	}
	return faults[:n]
}

func (r *run) deck(random *rand.Rand) []fault {
	replica := func(name string) *stack.Part {
		replicas := r.stack.Parts(name, "")
		return replicas[random.IntN(len(replicas))]
	}
	hold := func() time.Duration { return time.Duration(5+random.IntN(20)) * 100 * time.Millisecond }
	names := r.system.Layout.Names()
	anyPart := func() *stack.Part { return replica(names[random.IntN(len(names))]) }

	deck := []fault{
		freeze(anyPart(), hold()), freeze(anyPart(), hold()), stop(anyPart(), hold()),
		kill(manifest.Postgres, replica(manifest.Postgres)),
		{"cut every database connection", r.cutDatabaseConnections},
		{"deliver recent events again", r.redeliver},
	}
	var all []*stack.Part
	for _, name := range names {
		deck = append(deck, kill(name, replica(name)))
		all = append(all, r.stack.Parts(name, "")...)
	}
	deck = append(deck, kill("every service at once", all...))
	if r.stack.RabbitMQ != nil {
		broker := replica(manifest.Broker)
		cut := fault{"cut every broker connection", r.cutBrokerConnections}
		deck = append(deck, kill(manifest.Broker, broker), freeze(broker, hold()), cut)
	}
	if temporal := r.stack.Parts(manifest.Temporal, ""); len(temporal) > 0 {
		deck = append(deck, kill(manifest.Temporal, temporal...))
	}
	return deck
}

func kill(name string, parts ...*stack.Part) fault {
	return fault{"SIGKILL " + name, func(ctx context.Context) error {
		for _, part := range parts {
			part.Kill()
		}
		for _, part := range slices.Backward(parts) {
			if err := part.Start(ctx); err != nil {
				return err
			}
		}
		return nil
	}}
}

func freeze(part *stack.Part, hold time.Duration) fault {
	return fault{fmt.Sprintf("freeze %s for %s", part.Name, hold), func(ctx context.Context) error {
		part.Signal(syscall.SIGSTOP)
		defer part.Signal(syscall.SIGCONT)
		reconnect.Pause(ctx, hold)
		return ctx.Err()
	}}
}

func stop(part *stack.Part, hold time.Duration) fault {
	return fault{fmt.Sprintf("stop %s for %s", part.Name, hold), func(ctx context.Context) error {
		part.Stop()
		reconnect.Pause(ctx, hold)
		return part.Start(ctx)
	}}
}

func (r *run) cutDatabaseConnections(ctx context.Context) error {
	_, err := r.system.DB(r.system.Services()[0]).ExecContext(ctx, `
		SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE pid <> pg_backend_pid() AND backend_type IN ('client backend', 'walsender')`)
	return err
}

func (r *run) cutBrokerConnections(ctx context.Context) error {
	_, err := r.stack.RabbitMQ.Control(ctx, "close_all_connections", "chaos")
	return err
}

func (r *run) redeliver(ctx context.Context) error {
	for _, id := range r.customers.latest() {
		if _, err := r.system.Redeliver(ctx, id, ""); err != nil {
			return err
		}
	}
	return nil
}
