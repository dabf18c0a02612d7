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
	"orderflow/kit"
	"orderflow/shared/httpapi"
)

const maxPath = 300

// RunExplorer serves the explorer alone, which needs no stack, until ctx ends. It opens on a system and a style.
func RunExplorer(ctx context.Context, known []*kit.System, opensOn verify.Setup, config httpapi.Config) error {
	c := &Console{Stack: &client.Stack{}, known: known, explores: opensOn}
	server := c.server(config)
	server.GET("/", func(e echo.Context) error { return e.Redirect(http.StatusSeeOther, "/explore") })
	return server.Run(ctx)
}

type explorePage struct {
	*verify.Play
	Diagram template.HTML
	// Next is bound to happen, Mishaps may, and Duplicates have been made before.
	Next, Mishaps, Duplicates []link
	Lessons                   []lesson
	Systems                   []*kit.System
	Styles                    []kit.Style
	Scenarios                 []*kit.Scenario
	Back, Restart             string
}

type link struct{ Label, URL string }

type lesson struct {
	Title         string
	With, Without link
}

func (c *Console) readSetup(e echo.Context) (s verify.Setup, err error) {
	if s = c.explores; s.System == nil {
		return s, c.Stack.Systems[0].NeedSpec()
	}
	if name := e.QueryParam("saga"); name != "" {
		at := slices.IndexFunc(c.known, func(known *kit.System) bool { return known.Name == name })
		if at < 0 {
			return s, httpapi.Refuse(http.StatusNotFound, "this program has no system %q", name)
		}
		s.System = c.known[at]
	}
	styles, scenarios := verify.Styles(s.System), s.System.ScenariosFor(kit.Verify)
	if len(styles) == 0 || len(scenarios) == 0 {
		return s, httpapi.Refuse(http.StatusNotFound, "the system has no scenario that can run in memory")
	}
	if s.Style = cmp.Or(kit.Style(e.QueryParam("style")), s.Style, styles[0]); !slices.Contains(styles, s.Style) {
		return s, httpapi.Refuse(http.StatusNotFound, "the explorer has the styles %v", styles)
	}
	named, _ := s.System.Scenario(kit.Verify, e.QueryParam("scenario")) // the form may name one of another system
	s.Scenario = cmp.Or(named, scenarios[0])
	s.Without, err = s.System.Safeguard(e.QueryParam("without"))
	return s, err
}

// follow plays the path in the URL or, if there is none, the scenario's first request.
func follow(e echo.Context, setup verify.Setup) (*verify.Play, error) {
	path := strings.FieldsFunc(e.QueryParam("path"), func(r rune) bool { return r == ',' })
	if len(path) > maxPath {
		return nil, httpapi.Refuse(http.StatusBadRequest, "a path has at most %d moves", maxPath)
	}
	machine, err := verify.New(setup)
	if err != nil {
		return nil, httpapi.Refuse(http.StatusConflict, "%v", err)
	}
	play := machine.Begin()
	if first := play.Choices(); len(path) == 0 && len(first) > 0 {
		path = []string{first[0].Name}
	}
	for _, name := range path {
		if err := play.Choose(name); err != nil {
			return nil, httpapi.Refuse(http.StatusNotFound, "%v. Have the rules changed since this link was made?", err)
		}
	}
	return play, nil
}

func (c *Console) explore(e echo.Context) error {
	setup, err := c.readSetup(e)
	if err != nil {
		return err
	}
	play, err := follow(e, setup)
	if err != nil {
		return err
	}
	path, system := play.Path(), setup.System
	p := explorePage{
		Play: play, Systems: c.known, Styles: verify.Styles(system), Scenarios: system.ScenariosFor(kit.Verify),
		Diagram: diagram.Drawing{Lanes: play.Lanes(), Steps: play.Steps()}.SVG(),
	}
	if len(path) > 1 {
		p.Back, p.Restart = setup.Link(path[:len(path)-1]), setup.Link(nil)
	}
	for _, choice := range play.Choices() {
		list := &p.Mishaps
		if choice.Sure {
			list = &p.Next
		} else if choice.Duplicate {
			list = &p.Duplicates
		}
		*list = append(*list, link{choice.Label, setup.Link(append(slices.Clone(path), choice.Name))})
	}
	if p.Lessons, err = lessons(setup); err != nil {
		return err
	}
	return c.Render(e, http.StatusOK, "explore", Page[explorePage]{Title: "Explore", Section: "explore", Data: p})
}

func lessons(setup verify.Setup) (all []lesson, _ error) {
	for _, each := range setup.System.Lessons {
		safeguard, err := setup.System.Safeguard(each.Safeguard)
		if err != nil {
			return nil, err
		}
		var urls []string
		for _, setup.Without = range []*kit.Safeguard{nil, safeguard} {
			play, err := setup.Lesson(each)
			if err != nil {
				return nil, err
			}
			urls = append(urls, play.Link(play.Path()))
		}
		all = append(all, lesson{each.Title, link{"play", urls[0]}, link{"without " + safeguard.Title, urls[1]}})
	}
	return all, nil
}
