// Package cdc feeds the forwarder from PostgreSQL's write-ahead log instead of by polling.
//
// The table stays the truth: a confirmed row is marked, as the poller marks it. So the replication
// slot can be temporary. It ends with its connection and never holds log for a relay that is gone,
// and the poller, which runs beside it for retries, takes whatever was written while there was none.
package cdc

import (
	"context"
	"database/sql"
	"errors"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
)

const (
	// After this long the poller takes a row anyway: the replica with the slot may have hung.
	grace = 5 * time.Second
	// The poller need not look after every commit.
	pollPause = 100 * time.Millisecond
	// The server hears of our position, and must answer, this often.
	statusInterval = time.Second
	maxSilence     = 8 * time.Second
)

// Relay returns a runner.Config.Relay that reads the log of the database at databaseURL.
// The server needs wal_level=logical, and the user the REPLICATION attribute.
func Relay(databaseURL string) func(*outbox.Outbox) message.Subscriber {
	return func(box *outbox.Outbox) message.Subscriber {
		r := &relay{url: databaseURL, outbox: box}
		return reconnect.Subscriber("forward the outbox", func(ctx context.Context, _ string, out chan<- *message.Message) error {
			var both errgroup.Group
			both.Go(func() error {
				return reconnect.Until(ctx, "read the write-ahead log", func(ctx context.Context) error { return r.stream(ctx, out) })
			})
			both.Go(func() error {
				return reconnect.Until(ctx, "forward retries", func(ctx context.Context) error { return box.PollRows(ctx, out, r.streamedSince) })
			})
			return both.Wait()
		})
	}
}

type relay struct {
	url      string
	outbox   *outbox.Outbox
	slotMade atomic.Int64 // Unix microseconds, by the server's clock
}

func (r *relay) streamedSince() sql.NullTime {
	time.Sleep(pollPause)
	return sql.NullTime{Time: time.UnixMicro(max(r.slotMade.Load(), time.Now().Add(-grace).UnixMicro())), Valid: true}
}

// stream runs until something fails. Of several replicas one holds the slot, and the others fail here and try again.
func (r *relay) stream(ctx context.Context, out chan<- *message.Message) error {
	conn, err := r.open(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(context.Background())

	changes := make(chan change, outbox.BatchSize)
	var confirmed atomic.Uint64
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error {
		defer close(changes)
		return read(ctx, conn, changes, &confirmed)
	})
	parts.Go(func() error { return r.forward(changes, out, &confirmed) })
	return parts.Wait()
}

func (r *relay) open(ctx context.Context) (*pgconn.PgConn, error) {
	ctx, cancel := context.WithTimeout(ctx, maxSilence)
	defer cancel()
	var slot string
	var taken, published bool
	if err := r.outbox.DB.QueryRowContext(ctx, `
		SELECT name, EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = name), EXISTS (SELECT FROM pg_publication WHERE pubname = 'outbox')
		FROM (SELECT 'outbox_' || oid FROM pg_database WHERE datname = current_database()) slot (name)`).Scan(&slot, &taken, &published); err != nil {
		return nil, err
	}
	if taken {
		return nil, errors.New("another replica is reading it")
	}
	if !published {
		if _, err := r.outbox.DB.ExecContext(ctx, `CREATE PUBLICATION outbox FOR TABLE outbox WITH (publish = 'insert')`); err != nil {
			return nil, err
		}
	}
	config, err := pgconn.ParseConfig(r.url)
	if err != nil {
		return nil, err
	}
	config.RuntimeParams["replication"] = "database"
	config.RuntimeParams["wal_sender_timeout"] = "20s"
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	var made time.Time
	_, err = pglogrepl.CreateReplicationSlot(ctx, conn, slot, "pgoutput", pglogrepl.CreateReplicationSlotOptions{Temporary: true, SnapshotAction: "NOEXPORT_SNAPSHOT"})
	if err == nil {
		err = r.outbox.DB.QueryRowContext(ctx, `SELECT now()`).Scan(&made)
	}
	if err == nil {
		err = pglogrepl.StartReplication(ctx, conn, slot, 0, pglogrepl.StartReplicationOptions{PluginArgs: []string{"proto_version '1'", "publication_names 'outbox'"}})
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	r.slotMade.Store(made.UnixMicro())
	r.outbox.Wake()
	return conn, nil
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
		if upTo = max(upTo, c.upTo); c.row != nil {
			rows = append(rows, *c.row)
		}
		if len(changes) > 0 && len(rows) < outbox.BatchSize {
			continue
		}
		if len(rows) > 0 {
			var outage error
			err := postgres.InTx(context.Background(), r.outbox.DB, func(tx *sql.Tx) (err error) {
				outage, err = r.outbox.Send(tx, rows, out)
				return err
			})
			if err = errors.Join(err, outage); err != nil {
				return err
			}
		}
		rows = nil
		confirmed.Store(uint64(upTo))
	}
	return nil
}
