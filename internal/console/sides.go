package console

import (
	"html/template"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"orderflow/internal/inspect/diagram"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/saga"
)

type sidesPage struct {
	Stories []saga.Story
	Story   saga.Story
	Sides   []side
	// Missing lists the styles that did not confirm the order.
	Missing []saga.Style
}

type side struct {
	*trace.Trace
	Diagram template.HTML
	Extra   int
}

func (c *console) showSideBySide(e echo.Context) error {
	system, err := c.shop(e)
	if err != nil {
		return err
	}
	p := sidesPage{Stories: system.Saga.Stories}
	p.Story, _ = system.Saga.Story(e.QueryParam("story"))
	for _, style := range saga.Styles {
		if slices.Contains(e.QueryParams()["missing"], string(style)) {
			p.Missing = append(p.Missing, style)
		}
	}
	var traces []*trace.Trace
	ids := e.QueryParams()["id"]
	for _, id := range ids[:min(len(ids), len(saga.Styles))] {
		_, t, err := c.readTrace(e, id)
		if err != nil {
			return err
		}
		traces = append(traces, t)
	}
	for i, drawing := range diagram.Aligned(traces) {
		p.Sides = append(p.Sides, side{traces[i], drawing.SVG(), len(drawing.Extra)})
	}
	return render(c, e, http.StatusOK, "side-by-side", page[sidesPage]{
		Title: "Side by side", Section: "side-by-side", Data: p,
	})
}
