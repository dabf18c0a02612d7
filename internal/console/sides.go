package console

import (
	"html/template"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"orderflow/internal/inspect/diagram"
	"orderflow/internal/inspect/trace"
	"orderflow/kit"
)

type sidesPage struct {
	Scenarios []*kit.Scenario
	// Scenario is nil if none of them was played.
	Scenario *kit.Scenario
	Sides    []side
	// Missing lists the styles that did not confirm the request.
	Missing []kit.Style
}

type side struct {
	*trace.Trace
	Diagram template.HTML
	Extra   int
}

func (c *Console) showSideBySide(e echo.Context) error {
	system, err := c.knownSystem(e)
	if err != nil {
		return err
	}
	p := sidesPage{Scenarios: system.Spec.ScenariosFor(kit.Console)}
	p.Scenario, _ = system.Spec.Scenario(kit.Console, e.QueryParam("story"))
	for _, style := range kit.Styles {
		if slices.Contains(e.QueryParams()["missing"], string(style)) {
			p.Missing = append(p.Missing, style)
		}
	}
	var traces []*trace.Trace
	ids := e.QueryParams()["id"]
	for _, id := range ids[:min(len(ids), len(kit.Styles))] {
		_, t, err := trace.Find(e.Request().Context(), c.Stack.Systems, id)
		if err != nil {
			return err
		}
		traces = append(traces, t)
	}
	for i, drawing := range diagram.Aligned(traces) {
		p.Sides = append(p.Sides, side{traces[i], drawing.SVG(), len(drawing.Extra)})
	}
	return c.Render(e, http.StatusOK, "side-by-side", Page[sidesPage]{
		Title: "Side by side", Section: "side-by-side", Data: p,
	})
}
