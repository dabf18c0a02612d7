// Package standin lets the lab's variants and the benchmark's peers take the place of a stack's
// services: the same API, rules and gateway, on other machinery.
package standin

import (
	"context"
	"database/sql"
	"time"

	"orderflow/internal/shop/saga"
	"orderflow/internal/stack/manifest"
	"orderflow/kit"
	"orderflow/services/billing"
	"orderflow/shared/httpapi"
	"orderflow/shared/postgres"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

// Shop is the choreography of a running stack.
type Shop struct {
	manifest.Manifest
	Parts    map[string]manifest.Part
	Gateway  billing.HTTPGateway
	Topology service.Topology
}

// Open returns the Shop of the stack in dir.
func Open(dir string) (Shop, error) {
	m, err := manifest.Read(dir)
	if err != nil {
		return Shop{}, err
	}
	s := Shop{Manifest: m, Parts: m.Styles[kit.Choreography]}
	s.Gateway = billing.HTTPGateway{URL: s.Parts[saga.Gateway].URLs[0]}
	env := kit.Env{Client: func(string) httpapi.Client { return httpapi.Client(s.Gateway) }}
	s.Topology = saga.Short.System(&saga.Flags{OrderDeadline: time.Hour}).Build(m.Namespace, env).Topology
	return s, nil
}

// Databases migrates every service's database, and returns what open makes of each URL, by service.
func (s Shop) Databases(ctx context.Context, open func(string) (*sql.DB, error)) (map[string]*sql.DB, error) {
	databases := map[string]*sql.DB{}
	for _, svc := range s.Topology.Services {
		url := s.Parts[svc.Name].DatabaseURL
		err := postgres.Migrate(ctx, url, runner.Schemas(svc)...)
		if err != nil {
			return nil, err
		}
		if databases[svc.Name], err = open(url); err != nil {
			return nil, err
		}
	}
	return databases, nil
}

// TakeOrders serves the orders API until ctx ends.
func (s Shop) TakeOrders(ctx context.Context, listen string, store service.Store) error {
	server := httpapi.New(httpapi.Config{Listen: listen, Sandbox: true})
	server.GET("/readyz", runner.Readiness{Ready: true}.Answer)
	s.Topology.Services[0].Routes(server, store)
	return server.Run(ctx)
}
