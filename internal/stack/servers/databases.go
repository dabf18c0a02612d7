package servers

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/lib/pq"

	"orderflow/shared/postgres"
)

// CreateDatabases connects to the server, and creates those of the databases that do not exist.
func CreateDatabases(ctx context.Context, serverURL string, names ...string) error {
	db, err := postgres.OpenPlain(serverURL)
	if err != nil {
		return err
	}
	defer db.Close()
	for _, name := range names {
		var exists bool
		err := db.QueryRowContext(ctx, `SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)`, name).Scan(&exists)
		if err == nil && !exists {
			_, err = db.ExecContext(ctx,
				`CREATE DATABASE `+pq.QuoteIdentifier(name)+` TEMPLATE template0 ENCODING 'UTF8'`)
		}
		if refusal, ok := errors.AsType[*pq.Error](err); ok && refusal.Code.Name() == "insufficient_privilege" {
			return fmt.Errorf("%w; the user needs CREATEDB", err)
		}
		if err != nil {
			return err
		}
	}
	return db.PingContext(ctx)
}

// DatabaseURL is serverURL with another database's name.
func DatabaseURL(serverURL, name string) string {
	parsed, err := url.Parse(serverURL)
	if err != nil {
		return serverURL // whoever connects will say what is wrong with it
	}
	parsed.Path = "/" + name
	return parsed.String()
}
