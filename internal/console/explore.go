package console

import (
	"cmp"
	"context"
	"html/template"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"orderflow/internal/experiment/verify"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/diagram"
	"orderflow/internal/saga"
	"orderflow/shared/httpapi"
)

const maxPath = 200

// RunExplorer serves the explorer alone, which needs no stack, until ctx ends.
func RunExplorer(ctx context.Context, of *saga.Saga, style saga.Style, config httpapi.Config) error {
	c := &console{stack: &client.Stack{}, explores: verify.Setup{Saga: of, Style: style}}
	server := c.server(config)
	server.GET("/", func(e echo.Context) error { return e.Redirect(http.StatusSeeOther, "/explore") })
	return server.Run(ctx)
}

type explorePage struct {
	*verify.Play
	Diagram template.HTML
	// Next is bound to happen, Mishaps may, and Copies are deliveries that have been made before.
	Next, Mishaps, Copies []link
	Lessons               []lesson
	Sagas                 []*saga.Saga
	Back, Restart         string
}

type link struct{ Label, URL string }

type lesson struct {
	Title         string
	With, Without link
}

func (c *console) readSetup(e echo.Context) (verify.Setup, error) {
	s := c.explores
	if name := e.QueryParam("saga"); name != "" {
		s.Saga = saga.Name(name).Saga()
	}
	s.Style, s.Without = cmp.Or(saga.Style(e.QueryParam("style")), s.Style), e.QueryParam("without")
	if s.Saga == nil || (s.Style != saga.Choreography && s.Style != saga.Orchestration) {
		return s, httpapi.Refuse(http.StatusNotFound, "the explorer has the short and the long saga, "+
			"in choreography and orchestration")
	}
	model, name := s.Saga.Model, e.QueryParam("scenario")
	named := slices.IndexFunc(model.Scenarios, func(s saga.Scenario) bool { return s.Name == name })
	s.Scenario = model.Scenarios[max(0, named)]
	if _, known := s.Saga.Safeguard(s.Without); s.Without != "" && !known {
		return s, httpapi.Refuse(http.StatusNotFound, "there is no safeguard %q", s.Without)
	}
	return s, nil
}

func (c *console) explore(e echo.Context) error {
	setup, err := c.readSetup(e)
	if err != nil {
		return err
	}
	path := strings.FieldsFunc(e.QueryParam("path"), func(r rune) bool { return r == ',' })
	if len(path) > maxPath {
		return httpapi.Refuse(http.StatusBadRequest, "a path has at most %d moves", maxPath)
	}
	p := explorePage{Play: verify.New(setup).Begin(), Sagas: saga.All}
	for _, name := range path {
		if err := p.Choose(name); err != nil {
			return httpapi.Refuse(http.StatusNotFound, "%v", err)
		}
	}
	if len(path) > 0 {
		p.Back, p.Restart = setup.Link(path[:len(path)-1]), setup.Link(nil)
	}
	p.Diagram = diagram.Drawing{Lanes: p.Parts, Steps: p.Steps()}.SVG()
	for _, choice := range p.Choices() {
		list := &p.Mishaps
		if choice.Sure {
			list = &p.Next
		} else if choice.Event != nil && strings.HasPrefix(choice.Name, "deliver") {
			list = &p.Copies
		}
		*list = append(*list, link{choice.Label, setup.Link(append(slices.Clone(path), choice.Name))})
	}
	for _, each := range setup.Saga.Model.Lessons {
		safeguard, _ := setup.Saga.Safeguard(each.Safeguard)
		p.Lessons = append(p.Lessons, lesson{
			each.Title,
			link{
				"play",
				setup.Lesson(each, ""),
			},
			link{"without " + safeguard.Title, setup.Lesson(each, each.Safeguard)},
		})
	}
	return render(c, e, http.StatusOK, "explore", page[explorePage]{Title: "Explore", Section: "explore", Data: p})
}
