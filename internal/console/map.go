package console

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"orderflow/internal/inspect/flow"
	"orderflow/internal/stack/manifest"
	"orderflow/kit"
	"orderflow/shared/service"
)

type mapPage struct {
	Rows []mapRow
	// Carrier is the part that carries the events.
	Carrier   string
	Scenarios []*kit.Scenario
	// Parts can be stopped and started if Local is set.
	Parts []string
	Local bool
}

// mapRow is a service, with what it sends to the broker and what it gets from there.
type mapRow struct {
	service.Service
	Sends []string
	Hears []flow.Edge
	// Unsubscribed are those of Sends that no service subscribes to.
	Unsubscribed []string
}

func (c *Console) showMap(e echo.Context) error {
	system, err := c.System(e)
	if err != nil {
		return err
	}
	p, topology := mapPage{Carrier: manifest.Postgres, Local: c.Stack.Manifest.Supervisor != nil}, system.Topology()
	for _, svc := range topology.Services {
		toOthers := func(edge flow.Edge) bool { return edge.To != svc.Name }
		sends := flow.Types(svc.Emits())
		p.Rows = append(p.Rows,
			mapRow{svc, sends, slices.DeleteFunc(flow.Edges(topology), toOthers), flow.Unsubscribed(topology, sends)})
		p.Parts = append(p.Parts, svc.Name)
	}
	for _, fake := range system.Layout.Fakes {
		p.Parts = append(p.Parts, fake.Name)
	}
	if system.Spec != nil {
		p.Scenarios = system.Spec.ScenariosFor(kit.Console)
	}
	if system.HasBroker() {
		p.Carrier, p.Parts = manifest.Broker, append(p.Parts, manifest.Broker)
	}
	p.Parts = append(p.Parts, manifest.Postgres)
	if system.Style == kit.Temporal {
		p.Parts = append(p.Parts, manifest.Temporal)
	}
	return c.Render(e, http.StatusOK, "map", Page[mapPage]{Title: "Map", Section: "map", Style: system.Style, Data: p})
}

func (c *Console) injectFault(e echo.Context) error {
	fault := manifest.Fault{
		Action: manifest.Action(e.FormValue("action")),
		Target: e.FormValue("target"),
		Style:  e.FormValue("style"),
	}
	if err := c.Stack.Fault(e.Request().Context(), fault); err != nil {
		return err
	}
	return Done(e, fault.Done(), "/")
}
