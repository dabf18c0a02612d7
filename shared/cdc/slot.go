package cdc

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
)

// open makes the slot, and starts to stream from it.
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
	return conn, nil
}
