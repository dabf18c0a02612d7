package cdc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"orderflow/shared/outbox"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
)

// open makes the slot, and starts to stream from it. table is the outbox's OID.
func (r *relay) open(ctx context.Context) (_ *pgconn.PgConn, table uint32, _ error) {
	ctx, cancel := context.WithTimeout(ctx, maxSilence)
	defer cancel()
	from, err := r.prepare(ctx)
	if err != nil {
		return nil, 0, err
	}
	config, err := connectionConfig(r.url)
	if err != nil {
		return nil, 0, err
	}
	config.RuntimeParams["replication"] = "database"
	config.RuntimeParams["wal_sender_timeout"] = "20s"
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, 0, err
	}
	if err := r.start(ctx, conn, from); err != nil {
		return nil, 0, errors.Join(err, conn.Close(ctx))
	}
	return conn, from.table, nil
}

func (r *relay) refuseSynchronousReplication(ctx context.Context) error {
	var standbys string
	err := r.outbox.DB.QueryRowContext(ctx, `SELECT current_setting('synchronous_standby_names')`).Scan(&standbys)
	if err == nil && strings.TrimSpace(standbys) != "" {
		return fmt.Errorf("the cdc relay cannot be used with synchronous_standby_names = '%s'. PostgreSQL may count "+
			"the relay as the standby, so that commits are not replicated, and the log shows a commit before a "+
			"standby has it. Use --relay poll", standbys)
	}
	return err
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

// source is where one outbox is read from. Services that share a database, with a schema each, have one each.
type source struct {
	table             uint32
	slot, publication string
}

// prepare makes sure of the publication, and that the slot is free.
func (r *relay) prepare(ctx context.Context) (from source, _ error) {
	var taken bool
	err := r.outbox.DB.QueryRowContext(ctx, `
		SELECT 'outbox'::regclass::oid, slot, EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = slot),
			(SELECT coalesce(min(pubname), '') FROM pg_publication p JOIN pg_publication_rel ON prpubid = p.oid
			WHERE prrelid = 'outbox'::regclass AND pubname ~ '^outbox(_[0-9]+)?$')
		FROM (SELECT `+outbox.SlotName+` AS slot) named`).Scan(&from.table, &from.slot, &taken, &from.publication)
	switch {
	case err != nil:
		return from, err
	case taken:
		return from, errors.New("another replica is reading it")
	case from.publication == "":
		from.publication = fmt.Sprint("outbox_", from.table)
		_, err = r.outbox.DB.ExecContext(ctx,
			`CREATE PUBLICATION `+from.publication+` FOR TABLE outbox WITH (publish = 'insert')`)
	}
	return from, err
}

func (r *relay) start(ctx context.Context, conn *pgconn.PgConn, from source) error {
	temporary := pglogrepl.CreateReplicationSlotOptions{Temporary: true, SnapshotAction: "NOEXPORT_SNAPSHOT"}
	if _, err := pglogrepl.CreateReplicationSlot(ctx, conn, from.slot, "pgoutput", temporary); err != nil {
		return err
	}
	var made time.Time
	if err := r.outbox.DB.QueryRowContext(ctx, `SELECT now()`).Scan(&made); err != nil {
		return err
	}
	r.slotMade.Store(made.UnixMicro())
	return pglogrepl.StartReplication(ctx, conn, from.slot, 0, pglogrepl.StartReplicationOptions{
		PluginArgs: []string{"proto_version '1'", "publication_names '" + from.publication + "'"},
	})
}
