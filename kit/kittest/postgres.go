package kittest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"sync"
	"testing"

	"orderflow/internal/stack/programs"
	"orderflow/internal/stack/servers"
	"orderflow/internal/stack/supervise"
	"orderflow/kit"
	"orderflow/shared/outbox"
	"orderflow/shared/postgres"
	"orderflow/shared/runner"
	"orderflow/shared/service"
	"orderflow/shared/table"
)

// StartOnPostgres is Start on a private PostgreSQL server, which it installs if need be, and which ends with the test.
// The services have their real migrations, inbox and outbox, so plain handlers run too. The fakes stay in memory.
func StartOnPostgres(t testing.TB, system *kit.System) *System {
	t.Helper()
	s := newSystem(t, system)
	server := s.startPostgres()
	for i, svc := range s.memory.Services {
		name := fmt.Sprint("service", i)
		s.must(servers.CreateDatabases(t.Context(), server, name))
		url := servers.DatabaseURL(server, name)
		db, err := postgres.Open(url)
		s.must(err)
		t.Cleanup(func() { _ = db.Close() })
		manual, err := runner.NewManual(t.Context(), svc, s.memory.Topology, url, db)
		if err != nil {
			t.Fatalf("%s: %v", svc.Name, err)
		}
		s.services[svc.Name] = &onPostgres{manual: manual, db: db}
	}
	return s
}

var installPostgres = sync.OnceValue(func() error {
	return programs.PostgreSQL.Install(context.Background(), os.Stderr)
})

func (s *System) startPostgres() (url string) {
	s.t.Helper()
	s.must(installPostgres())
	ports, err := servers.ReservePorts()
	s.must(err)
	s.t.Cleanup(func() { _ = ports.Close() })
	private := &servers.Postgres{Dir: s.t.TempDir(), Port: ports.Next(), Password: rand.Text(), Disposable: true}
	spec, err := private.Prepare(s.t.Context())
	s.must(err)
	process := &supervise.Process{Spec: spec}
	s.t.Cleanup(process.Stop)
	s.must(process.Start(s.t.Context()))
	return private.URL()
}

// DB returns a service's database, after StartOnPostgres.
func (s *System) DB(service string) *sql.DB {
	s.t.Helper()
	on, has := s.services[service].(*onPostgres)
	if !has {
		s.t.Fatalf("%q has no database: only the services of StartOnPostgres have one", service)
	}
	return on.db
}

// onPostgres is a process with the real transaction.
type onPostgres struct {
	manual *runner.Manual
	db     *sql.DB
}

func (p *onPostgres) store() service.Store { return p.manual.Store }

func (p *onPostgres) handle(ctx context.Context, body []byte) error {
	return p.manual.Handle(ctx, body)
}

func (p *onPostgres) outbox(ctx context.Context) ([][]byte, error) {
	return postgres.All(ctx, p.db, postgres.Column[[]byte], `
		WITH sent AS (
			UPDATE outbox SET published_at = now() WHERE published_at IS NULL
			RETURNING seq, `+outbox.BodyColumn+` AS body)
		SELECT body FROM sent ORDER BY seq`)
}

func (p *onPostgres) rows(ctx context.Context, tables *table.Declaration) (*table.State, error) {
	snapshot, err := tables.Snapshot(ctx, p.db)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	return snapshot.Whole(ctx)
}
