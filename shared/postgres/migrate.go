package postgres

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

// Schema is one set of migrations: goose files in a folder named "migrations". Each owner has its
// own version table, so that the outbox and the inbox evolve apart from the services that use them.
type Schema struct {
	Owner string
	Files fs.FS
}

// Migrate brings the schemas up to date. Replicas that start together take turns under an advisory lock.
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
	for _, schema := range schemas {
		files, err := fs.Sub(schema.Files, "migrations")
		if err != nil {
			return err
		}
		locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 600))
		if err != nil {
			return err
		}
		provider, err := goose.NewProvider(goose.DialectPostgres, db, files,
			goose.WithTableName(schema.Owner+"_schema_version"), goose.WithSessionLocker(locker))
		if err != nil {
			return err
		}
		if _, err := provider.Up(ctx); err != nil {
			return fmt.Errorf("migrating %s: %w", schema.Owner, err)
		}
	}
	return nil
}
