package runner

import (
	"context"
	"errors"
	"slices"

	"orderflow/shared/declaration"
	"orderflow/shared/failure"
	"orderflow/shared/inbox"
	"orderflow/shared/journal"
	"orderflow/shared/outbox"
	"orderflow/shared/poison"
	"orderflow/shared/postgres"
	"orderflow/shared/reconnect"
	"orderflow/shared/service"
)

// Schemas lists what a service's database holds.
func Schemas(svc service.Service) []postgres.Schema {
	schemas := []postgres.Schema{outbox.Schema, inbox.Schema, journal.Schema, declaration.Schema, poison.Schema}
	if svc.Migrations == nil {
		return schemas
	}
	own := postgres.Schema{Owner: svc.Name, Files: svc.Migrations}
	// A service that is named like one of the runtime's schemas must not share its record of migrations.
	if slices.ContainsFunc(append(schemas, postgres.Schema{Owner: "pgtransport"}),
		func(ours postgres.Schema) bool { return ours.VersionTable() == own.VersionTable() }) {
		own.Owner = "service_" + svc.Name
	}
	return append(schemas, own)
}

// setUp claims the database for the service, brings its tables up to date, and records its declaration there.
func (p *process) setUp(ctx context.Context) error {
	if err := postgres.Migrate(ctx, p.DatabaseURL, outbox.Schema); err != nil {
		return err
	}
	if err := outbox.Own(ctx, p.outbox.DB, p.service.Name); err != nil {
		return err
	}
	schemas := Schemas(p.service)
	if transport, ok := p.Transport.(KeepsTables); ok {
		schemas = append(schemas, transport.Schema())
	}
	if err := postgres.Migrate(ctx, p.DatabaseURL, schemas...); err != nil {
		return err
	}
	for _, tables := range p.service.Tables() {
		if err := tables.Check(ctx, p.outbox.DB); err != nil {
			return err
		}
	}
	retired, err := declaration.Record(ctx, p.outbox.DB, p.Topology, p.service)
	if transport, ok := p.Transport.(ManagedTransport); ok {
		transport.Retire(retired)
	}
	if err == nil && p.Role != RoleService {
		p.relay, err = p.Relay(ctx, p.outbox)
	}
	return errors.Join(err, outbox.CatchUp(ctx, p.outbox.DB))
}

// AwaitDatabase repeats setUp while the database cannot be reached, until ctx ends. It returns any other error.
func AwaitDatabase(ctx context.Context, setUp func(context.Context) error) (refused error) {
	reconnect.Keep(ctx, "reach the database", func() error {
		err := setUp(ctx)
		if err != nil && failure.KindOf(err) != failure.Outage && ctx.Err() == nil {
			refused, err = err, nil
		}
		return err
	})
	return refused
}
