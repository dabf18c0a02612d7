package cdc

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
)

// open makes the slot, and starts to stream from it.
func (r *relay) open(ctx context.Context) (*pgconn.PgConn, error) {
	ctx, cancel := context.WithTimeout(ctx, maxSilence)
	defer cancel()
	slot, err := r.prepare(ctx)
	if err != nil {
		return nil, err
	}
	config, err := connectionConfig(r.url)
	if err != nil {
		return nil, err
	}
	config.RuntimeParams["replication"] = "database"
	config.RuntimeParams["wal_sender_timeout"] = "20s"
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := r.start(ctx, conn, slot); err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return conn, nil
}

// connectionConfig reads a URL as lib/pq does for the service's other connections. With no sslmode that
// demands TLS, where pgconn would fall back to plain text.
func connectionConfig(databaseURL string) (*pgconn.Config, error) {
	parsed, err := url.Parse(databaseURL)
	if err != nil {
		return nil, errors.New("the database URL cannot be read") // err repeats the password
	}
	query := parsed.Query()
	query.Set("sslmode", cmp.Or(query.Get("sslmode"), os.Getenv("PGSSLMODE"), "require"))
	parsed.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	return pgconn.ParseConfig(parsed.String())
}

// prepare makes sure of the publication, and returns the slot's name if it is free.
func (r *relay) prepare(ctx context.Context) (slot string, _ error) {
	var taken, published bool
	err := r.outbox.DB.QueryRowContext(ctx, `
		SELECT name, EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = name),
			EXISTS (SELECT FROM pg_publication WHERE pubname = 'outbox')
		FROM (SELECT 'outbox_' || oid FROM pg_database WHERE datname = current_database()) slot (name)`).
		Scan(&slot, &taken, &published)
	switch {
	case err != nil:
		return "", err
	case taken:
		return "", errors.New("another replica is reading it")
	case !published:
		_, err = r.outbox.DB.ExecContext(ctx, `CREATE PUBLICATION outbox FOR TABLE outbox WITH (publish = 'insert')`)
	}
	return slot, err
}

func (r *relay) start(ctx context.Context, conn *pgconn.PgConn, slot string) error {
	temporary := pglogrepl.CreateReplicationSlotOptions{Temporary: true, SnapshotAction: "NOEXPORT_SNAPSHOT"}
	if _, err := pglogrepl.CreateReplicationSlot(ctx, conn, slot, "pgoutput", temporary); err != nil {
		return err
	}
	var made time.Time
	if err := r.outbox.DB.QueryRowContext(ctx, `SELECT now()`).Scan(&made); err != nil {
		return err
	}
	r.slotMade.Store(made.UnixMicro())
	return pglogrepl.StartReplication(ctx, conn, slot, 0, pglogrepl.StartReplicationOptions{
		PluginArgs: []string{"proto_version '1'", "publication_names 'outbox'"},
	})
}
