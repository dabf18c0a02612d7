package postgres

import (
	"context"
	"database/sql"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"time"
	"unicode"

	"github.com/lib/pq"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"orderflow/shared/reconnect"
)

// Schema is one set of migrations: goose files in a folder named "migrations". Each owner has its
// own version table, so that the outbox and the inbox evolve apart from the services that use them.
type Schema struct {
	Owner string
	Files fs.FS
	// In names the PostgreSQL schema that holds its tables, which is created if it is missing. If it is empty, they
	// are on the search path.
	In string
}

// VersionTable names the table that records which of the migrations have run. goose does not quote the name, so
// this is the Owner as PostgreSQL reads it unquoted, with an underscore for each character that it cannot read.
func (s Schema) VersionTable() string {
	const maxIdentifier = 63
	name := strings.Map(func(r rune) rune {
		switch {
		case r > unicode.MaxASCII || r == '$' || unicode.IsDigit(r):
			return r
		case unicode.IsLetter(r):
			return unicode.ToLower(r)
		}
		return '_'
	}, s.Owner+"_schema_version")
	if strings.ContainsAny(name[:1], "0123456789$") {
		name = "_" + name
	}
	return strings.ToValidUTF8(name[:min(len(name), maxIdentifier)], "")
}

const (
	// While a migration waits for a lock, every query on that table queues behind it. So it gives up soon, though not
	// before the second after which PostgreSQL makes autovacuum give way, and lets the queries through for a while.
	migrationLockTimeout = `SET LOCAL lock_timeout = '1200ms'`
	migrationPause       = 3 * time.Second
)

// Migrate brings the schemas up to date. Replicas that start together take turns under an advisory lock. A migration
// that cannot get its locks is rolled back and tried again until ctx ends. One marked NO TRANSACTION cannot be rolled
// back, so it waits for its locks.
func Migrate(ctx context.Context, databaseURL string, schemas ...Schema) error {
	db, err := OpenPlain(databaseURL)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, refuseStandby); err != nil {
		return err
	}
	if err := RefusePooler(ctx, db); err != nil {
		return err
	}
	// A new connection costs more than to find that a schema is up to date, so schemas share one where they can.
	pools := map[string]*sql.DB{}
	for _, schema := range schemas {
		if pools[schema.In] == nil {
			pool, err := open(databaseURL, &connector{settings: schema.session(), txSettings: migrationLockTimeout})
			if err != nil {
				return err
			}
			defer pool.Close()
			pools[schema.In] = pool
		}
		err := schema.migrate(ctx, pools[schema.In])
		for Is(err, "lock_not_available") && ctx.Err() == nil {
			slog.Warn(
				"a migration cannot lock its table, which a backup or a long transaction may hold; will keep trying",
				"schema", schema.Owner, "error", err)
			reconnect.Pause(ctx, migrationPause)
			err = schema.migrate(ctx, pools[schema.In])
		}
		if err != nil {
			return fmt.Errorf("migrating %s: %w", schema.Owner, err)
		}
	}
	return nil
}

// session returns the SQL that makes a connection create its tables in the right schema.
func (s Schema) session() string {
	if s.In == "" {
		return ""
	}
	// The lock makes replicas take turns. CREATE SCHEMA IF NOT EXISTS would need the right to create one, even
	// if it exists.
	create := `BEGIN PERFORM pg_advisory_xact_lock(hashtext('CREATE SCHEMA'));
		IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = ` + pq.QuoteLiteral(s.In) + `::name)
		THEN CREATE SCHEMA ` + pq.QuoteIdentifier(s.In) + `; END IF; END`
	return `DO ` + pq.QuoteLiteral(create) + `; SET search_path = ` + pq.QuoteIdentifier(s.In)
}

func (s Schema) migrate(ctx context.Context, db *sql.DB) error {
	files, err := fs.Sub(s.Files, "migrations")
	if err != nil {
		return err
	}
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 600))
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files,
		goose.WithTableName(s.VersionTable()), goose.WithSessionLocker(locker))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}
