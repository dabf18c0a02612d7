// Package cdc feeds the forwarder from PostgreSQL's write-ahead log instead of by polling.
//
// The table stays the truth: a confirmed row is marked, as the poller marks it. So the replication
// slot can be temporary. It ends with its connection and never holds log for a relay that is gone,
// and a sweep, which runs beside it for retries, takes whatever was written while there was none.
package cdc

import (
	"context"
	"database/sql"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/jackc/pglogrepl"
	"golang.org/x/sync/errgroup"

	"orderflow/shared/outbox"
	"orderflow/shared/reconnect"
)

const (
	// After this long the sweep takes a row anyway: the replica with the slot may have hung.
	grace         = 5 * time.Second
	sweepInterval = 250 * time.Millisecond
	// We tell the server our position this often, and it must answer.
	statusInterval = time.Second
	maxSilence     = 8 * time.Second
)

// Relay returns a runner.Config.Relay that reads the log of the database at databaseURL.
// The server needs wal_level=logical, and the user the REPLICATION attribute.
func Relay(databaseURL string) func(context.Context, *outbox.Outbox) (message.Subscriber, error) {
	return func(ctx context.Context, box *outbox.Outbox) (message.Subscriber, error) {
		r := &relay{url: databaseURL, outbox: box}
		return reconnect.Subscriber("forward the outbox", r.run), r.refuseSynchronousReplication(ctx)
	}
}

type relay struct {
	url      string
	outbox   *outbox.Outbox
	slotMade atomic.Int64 // Unix microseconds, by the server's clock
}

func (r *relay) run(ctx context.Context, _ string, out chan<- *message.Message) error {
	var both sync.WaitGroup
	both.Go(func() { reconnect.Keep(ctx, "read the write-ahead log", func() error { return r.stream(ctx, out) }) })
	both.Go(func() { reconnect.Keep(ctx, "forward retries", func() error { return r.sweep(ctx, out) }) })
	both.Wait()
	return nil
}

// sweep forwards the rows that the stream has missed, and those that are due again, until something fails.
func (r *relay) sweep(ctx context.Context, out chan<- *message.Message) error {
	for ctx.Err() == nil {
		size, err := r.outbox.Send(out, r.outbox.Due(
			`created_at < greatest($2, now() - make_interval(secs => $3)) OR next_attempt_at > created_at`,
			time.UnixMicro(r.slotMade.Load()), grace.Seconds()))
		if err != nil {
			return err
		}
		if size < outbox.BatchSize {
			reconnect.Pause(ctx, sweepInterval)
		}
	}
	return nil
}

// stream runs until something fails. Of several replicas one holds the slot, and the others fail here and try again.
func (r *relay) stream(ctx context.Context, out chan<- *message.Message) error {
	conn, table, err := r.open(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(context.Background())

	changes := make(chan change, outbox.BatchSize)
	var confirmed atomic.Uint64
	components, ctx := errgroup.WithContext(ctx)
	components.Go(func() error {
		defer close(changes)
		return r.read(ctx, conn, decoder{table: table}, changes, &confirmed)
	})
	components.Go(func() error { return r.forward(changes, out, &confirmed) })
	return components.Wait()
}

// change is a new event, or else a position up to which the log holds no more of them.
type change struct {
	row  *outbox.Row
	upTo pglogrepl.LSN
}

// forward sends the changes that are waiting as one batch, and only then lets the slot pass them.
func (r *relay) forward(changes <-chan change, out chan<- *message.Message, confirmed *atomic.Uint64) error {
	var rows []outbox.Row
	var upTo pglogrepl.LSN
	for c := range changes {
		upTo = max(upTo, c.upTo)
		if c.row != nil {
			rows = append(rows, *c.row)
		}
		if len(changes) > 0 && len(rows) < outbox.BatchSize {
			continue
		}
		if len(rows) > 0 {
			if _, err := r.outbox.Send(out, func(*sql.Tx) ([]outbox.Row, error) { return rows, nil }); err != nil {
				return err
			}
		}
		rows = nil
		confirmed.Store(uint64(upTo))
	}
	return nil
}
