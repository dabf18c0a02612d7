package serve

import (
	"context"
	"database/sql"
	"errors"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"orderflow/shared/httpapi"
	"orderflow/shared/postgres"
	"orderflow/shared/runner"
	"orderflow/shared/service"
	"orderflow/shared/table"
	"orderflow/shared/telemetry"
	"orderflow/shared/work"
)

// RunFake serves a fake's routes until ctx ends. An outside system is none of ours, so it has no outbox, inbox or
// journal.
func RunFake(ctx context.Context, fake service.Service, config httpapi.Config, databaseURL string) error {
	db, err := postgres.Open(databaseURL)
	if err != nil {
		return err
	}
	defer db.Close()
	server := httpapi.New(config)
	server.Use(telemetry.HTTP)
	server.Probes(func(c echo.Context) error { return readiness(fake, db).Answer(c) },
		promhttp.Handler())
	if fake.Routes != nil {
		fake.Routes(server, service.Store{Querier: db, Commit: committer(fake, db)})
	}
	// Until it has its tables it does not listen, so that a caller sees an outage and not an answer.
	if err := runner.AwaitDatabase(ctx, func(ctx context.Context) (err error) {
		if fake.Migrations != nil {
			err = postgres.Migrate(ctx, databaseURL, postgres.Schema{Owner: fake.Name, Files: fake.Migrations})
		}
		for _, tables := range fake.Tables() {
			if err == nil {
				err = tables.Check(ctx, db)
			}
		}
		return err
	}); err != nil {
		return err
	}
	return server.Run(ctx)
}

func committer(fake service.Service, db *sql.DB) work.Commit {
	var tables work.Tables
	run := func(batch []*work.Work) error {
		committing := context.Background() // a shutdown lets the open requests finish
		return postgres.InTx(committing, db, func(tx *sql.Tx) error { return tables.Run(committing, tx, batch...) })
	}
	batchers := map[*table.Declaration]*postgres.Batcher[*work.Work]{}
	for _, declared := range fake.Tables() {
		batchers[declared] = postgres.NewBatcher(postgres.MaxBatch, run)
	}
	return func(ctx context.Context, w *work.Work) error {
		switch {
		case w.Rule == nil:
			return run([]*work.Work{w})
		case batchers[w.Rule.Tables] == nil:
			return errors.New(w.Name + " is not among the Triggers of " + fake.Name)
		}
		return batchers[w.Rule.Tables].Do(ctx, w)
	}
}

func readiness(fake service.Service, db *sql.DB) runner.Readiness {
	var written []string
	for _, declared := range fake.Tables() {
		for _, t := range declared.Tables {
			if !t.ReadOnly() {
				written = append(written, t.Name)
			}
		}
	}
	writable, trouble := runner.Writable(db, written...)
	return runner.Readiness{Ready: writable, Database: writable, Trouble: trouble}
}
