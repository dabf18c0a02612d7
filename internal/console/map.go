package console

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"orderflow/internal/experiment/stories"
	"orderflow/internal/inspect/flow"
	"orderflow/internal/stack/manifest"
	"orderflow/internal/styles"
	"orderflow/shared/service"
)

// The map is a column of services. Events flow down its right side, and back up its left.
const (
	cardLeft, cardRight = 125, 355
	cardPitch           = 142
	queueY, outboxY     = 15, 91
)

type mapPage struct {
	Height    int
	Cards     []card
	Edges     []edge
	Reactions []flow.Reaction
	Stories   []stories.Story
	// Parts can be stopped and started if Local is set.
	Parts []string
	Local bool
}

type card struct {
	Name string
	Y    int
}

type edge struct {
	flow.Edge
	Path           string
	LabelX, LabelY int
}

func (c *console) showMap(e echo.Context) error {
	system, err := c.system(e)
	if err != nil {
		return err
	}
	p := layOut(system.Topology)
	p.Stories = stories.All
	p.Local = c.stack.Manifest.Supervisor != nil
	p.Parts = system.Style.Parts()
	if len(c.stack.Manifest.AMQPURLs) > 0 {
		p.Parts = append(p.Parts, manifest.Broker)
	}
	p.Parts = append(p.Parts, manifest.Postgres)
	if system.Style == styles.Temporal {
		p.Parts = append(p.Parts, manifest.Temporal)
	}
	return render(c, e, http.StatusOK, "map", page[mapPage]{Title: "Map", Section: "map", Style: system.Style, Data: p})
}

func layOut(topology service.Topology) mapPage {
	p := mapPage{Height: len(topology.Services)*cardPitch - 30, Reactions: flow.Reactions(topology)}
	for i, svc := range topology.Services {
		p.Cards = append(p.Cards, card{svc.Name, 2 + i*cardPitch})
	}
	row := func(name string) int { return slices.IndexFunc(p.Cards, func(c card) bool { return c.Name == name }) }
	for _, link := range flow.Edges(topology) {
		from, to := row(link.From), row(link.To)
		side, bulge := cardRight, 10+36*(to-from)
		if to < from {
			side, bulge = cardLeft, -30+38*(to-from)
		}
		leaves, arrives := p.Cards[from].Y+outboxY, p.Cards[to].Y+queueY
		p.Edges = append(p.Edges, edge{
			Edge:   link,
			Path:   fmt.Sprintf("M%d %d C%d %[2]d %[3]d %d %[1]d %[4]d", side, leaves, side+bulge, arrives),
			LabelX: side + bulge*3/4,
			LabelY: (leaves + arrives) / 2,
		})
	}
	return p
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
