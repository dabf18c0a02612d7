// Package declaration records what a service reacts to and emits in its own database, from where tools
// read it. That is how they serve any system, without knowing its services.
package declaration

import (
	"context"
	"embed"
	"slices"

	"github.com/lib/pq"

	"orderflow/shared/events"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

//go:embed migrations
var migrations embed.FS

// Schema creates the declaration table.
var Schema = postgres.Schema{Owner: "declaration", Files: migrations}

// Declaration is a service.Service without its code.
type Declaration struct {
	Name     string   `json:"name"`
	Purpose  string   `json:"purpose,omitempty"`
	Calls    []string `json:"calls,omitempty"`
	Exchange string   `json:"exchange"`
	// Position is the service's place in its topology.
	Position int    `json:"position"`
	Steps    []step `json:"steps"`
}

// step is a handler or, if it consumes nothing, a trigger.
type step struct {
	Name     string  `json:"name"`
	Consumes named   `json:"consumes,omitempty"`
	Emits    []named `json:"emits,omitempty"`
	Source   string  `json:"source,omitempty"`
}

// named is an event of which only the type is known.
type named string

func (n named) Type() string  { return string(n) }
func (named) Subject() string { return "" }
func (named) Validate() error { return nil }

// Record stores a service's declaration, and returns the types that it once handled and no longer does.
func Record(ctx context.Context, db postgres.Querier, t service.Topology, s service.Service) ([]string, error) {
	d := Declaration{Name: s.Name, Purpose: s.Purpose, Calls: s.Calls, Exchange: t.Exchange}
	d.Position = slices.IndexFunc(t.Services, func(other service.Service) bool { return other.Name == s.Name })
	add := func(added step, emits []events.Event) {
		for _, event := range emits {
			added.Emits = append(added.Emits, named(event.Type()))
		}
		d.Steps = append(d.Steps, added)
	}
	for _, trigger := range s.Triggers {
		add(step{Name: trigger.Name}, trigger.Emits)
	}
	handled := pq.StringArray{}
	for _, h := range s.Handlers {
		add(step{Name: h.Name, Consumes: named(h.Consumes.Type()), Source: h.Source}, h.Emits)
		handled = append(handled, h.Consumes.Type())
	}
	var retired pq.StringArray
	err := db.QueryRowContext(ctx, `
		INSERT INTO declaration AS d (declared, ever_handled) VALUES ($1, $2)
		ON CONFLICT (only_row) DO UPDATE
		SET declared = $1, ever_handled = ARRAY(SELECT unnest(d.ever_handled) UNION SELECT unnest($2))
		RETURNING ARRAY(SELECT unnest(ever_handled) EXCEPT SELECT unnest($2))`,
		postgres.AsJSON(&d), handled).Scan(&retired)
	return retired, err
}

// Read returns the declaration in db.
func Read(ctx context.Context, db postgres.Querier) (d Declaration, _ error) {
	err := db.QueryRowContext(ctx, `SELECT declared FROM declaration`).Scan(postgres.AsJSON(&d))
	return d, err
}

// Service returns the declared service, which can be drawn but not run.
func (d Declaration) Service() service.Service {
	s := service.Service{Name: d.Name, Purpose: d.Purpose, Calls: d.Calls}
	for _, each := range d.Steps {
		var emits []events.Event
		for _, event := range each.Emits {
			emits = append(emits, event)
		}
		if each.Consumes == "" {
			s.Triggers = append(s.Triggers, service.When(each.Name, emits...))
			continue
		}
		s.Handlers = append(s.Handlers,
			service.Handler{Name: each.Name, Consumes: each.Consumes, Emits: emits, Source: each.Source})
	}
	return s
}
