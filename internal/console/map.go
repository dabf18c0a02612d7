package console

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"orderflow/internal/inspect/flow"
	"orderflow/internal/saga"
	"orderflow/internal/stack/manifest"
	"orderflow/shared/service"
)

type mapPage struct {
	Rows []mapRow
	// Carrier is the part that carries the events.
	Carrier string
	Stories []saga.Story
	// Parts can be stopped and started if Local is set.
	Parts []string
	Local bool
}

// mapRow is a service, with what it sends to the broker and what it gets from there.
type mapRow struct {
	service.Service
	Sends []string
	Hears []flow.Edge
}

func (c *console) showMap(e echo.Context) error {
	system, err := c.system(e)
	if err != nil {
		return err
	}
	p, topology := mapPage{Carrier: manifest.Postgres, Local: c.stack.Manifest.Supervisor != nil}, system.Topology()
	for _, svc := range topology.Services {
		toOthers := func(edge flow.Edge) bool { return edge.To != svc.Name }
		p.Rows = append(p.Rows, mapRow{svc, flow.Types(svc.Emits()), slices.DeleteFunc(flow.Edges(topology), toOthers)})
		p.Parts = append(p.Parts, svc.Name)
	}
	if system.Saga != nil {
		p.Stories, p.Parts = system.Saga.Stories, append(p.Parts, saga.Gateway)
	}
	if system.HasBroker() {
		p.Carrier, p.Parts = manifest.Broker, append(p.Parts, manifest.Broker)
	}
	p.Parts = append(p.Parts, manifest.Postgres)
	if system.Style == saga.Temporal {
		p.Parts = append(p.Parts, manifest.Temporal)
	}
	return render(c, e, http.StatusOK, "map", page[mapPage]{Title: "Map", Section: "map", Style: system.Style, Data: p})
}

func (c *console) injectFault(e echo.Context) error {
	fault := manifest.Fault{
		Action: manifest.Action(e.FormValue("action")),
		Target: e.FormValue("target"),
		Style:  e.FormValue("style"),
	}
	if err := c.stack.Fault(e.Request().Context(), fault); err != nil {
		return err
	}
	return done(e, fault.Done(), "/")
}
