// Package postgres connects a service to its database: pools, migrations and group commit.
package postgres

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/lib/pq"
)

// PoolSize is the most connections that one pool opens.
const PoolSize = 8

// refuseStandby fails on a server that takes no writes, with an error that counts as an outage.
// After a failover, a pool would otherwise keep its connections to the old primary.
const refuseStandby = `
	DO $$ BEGIN IF pg_is_in_recovery() THEN
		RAISE read_only_sql_transaction USING MESSAGE = 'the server is a standby, and takes no writes';
	END IF; END $$;`

// Open returns a pool for a service's short statements, each prepared once on every connection.
// It does not connect yet.
func Open(databaseURL string) (*sql.DB, error) {
	connector, err := newConnector(databaseURL)
	if err != nil {
		return nil, err
	}
	serving := &servingConnector{Connector: connector}
	connector.Dialer(&serving.dialer)
	return pool(serving), nil
}

// OpenPlain returns a pool with no time limits, for migrations and tools.
func OpenPlain(databaseURL string) (*sql.DB, error) {
	connector, err := newConnector(databaseURL)
	if err != nil {
		return nil, err
	}
	return pool(connector), nil
}

func newConnector(databaseURL string) (*pq.Connector, error) {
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
	return pq.NewConnectorConfig(config)
}

func pool(connector driver.Connector) *sql.DB {
	db := sql.OpenDB(connector)
	db.SetMaxOpenConns(PoolSize)
	db.SetMaxIdleConns(PoolSize)
	db.SetConnMaxIdleTime(time.Minute)
	db.SetConnMaxLifetime(10 * time.Minute) // lib/pq can miss that a connection is broken
	return db
}
