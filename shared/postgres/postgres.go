// Package postgres connects a service to its database: pools, transactions, migrations and batching.
package postgres

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/lib/pq"
)

const (
	// PoolSize is the most connections that one pool opens.
	PoolSize = 8
	// StatementTimeout is how long a statement may run, or a transaction lie idle, in a pool from OpenBounded.
	StatementTimeout = 20 * time.Second
)

// refuseStandby fails on a server that takes no writes, with an error that counts as an outage.
// After a failover, a pool would otherwise keep its connections to the old primary.
const refuseStandby = `
	DO $$ BEGIN IF current_setting('transaction_read_only')::boolean THEN
		RAISE read_only_sql_transaction USING MESSAGE = 'the server is a standby, or read-only, and takes no writes';
	END IF; END $$;`

// Open returns a pool for a fixed set of short statements, each prepared once on every connection:
// those of the outbox, the inbox and the rules' stores. It does not connect yet.
func Open(databaseURL string) (*sql.DB, error) {
	return open(databaseURL, &connector{prepares: true, dialer: deadlineDialer{limit: 8 * time.Second},
		settings: refuseStandby + `
		-- A batch gives up on a lock quickly; its members then try alone.
		SET lock_timeout = '250ms';
		-- A frozen or cut-off replica loses its locks.
		SET idle_in_transaction_session_timeout = '8s';
		-- A plan is made once, perhaps while its table is tiny, and must suit a large one.
		SET enable_seqscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan;`})
}

// OpenBounded returns a pool for any SQL. It differs from a plain one only in that nothing hangs for ever.
func OpenBounded(databaseURL string) (*sql.DB, error) {
	return open(databaseURL, &connector{dialer: deadlineDialer{limit: StatementTimeout + 2*time.Second},
		settings: refuseStandby + fmt.Sprintf(
			`SET statement_timeout = %d; SET idle_in_transaction_session_timeout = %[1]d;`,
			StatementTimeout.Milliseconds())})
}

// OpenPlain returns a pool with no time limits, for migrations and tools.
func OpenPlain(databaseURL string) (*sql.DB, error) { return open(databaseURL, &connector{}) }

func open(databaseURL string, c *connector) (*sql.DB, error) {
	// Parsed here because url's own error repeats the password.
	parsed, err := url.Parse(databaseURL)
	if err != nil || (parsed.Scheme != "postgres" && parsed.Scheme != "postgresql") {
		return nil, errors.New("the database URL must look like postgres://user:password@host:5432/name")
	}
	config, err := pq.NewConfig(databaseURL)
	if err != nil {
		return nil, fmt.Errorf("the database URL: %w", err)
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 3 * time.Second
	}
	if c.Connector, err = pq.NewConnectorConfig(config); err != nil {
		return nil, err
	}
	if c.dialer.limit > 0 {
		c.Dialer(&c.dialer)
	}
	db := sql.OpenDB(c)
	db.SetMaxOpenConns(PoolSize)
	db.SetMaxIdleConns(PoolSize)
	db.SetConnMaxIdleTime(time.Minute)
	db.SetConnMaxLifetime(10 * time.Minute) // lib/pq can miss that a connection is broken
	return db, nil
}
