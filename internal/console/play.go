package console

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"orderflow/internal/inspect/client"
	"orderflow/kit"
	"orderflow/shared/httpapi"
)

// knownSystem returns the system that the request names, if this program has its scenarios.
func (c *Console) knownSystem(e echo.Context) (*client.System, error) {
	system, err := c.System(e)
	if err != nil {
		return nil, err
	}
	return system, system.NeedSpec()
}

func (c *Console) playScenario(e echo.Context) error {
	system, err := c.knownSystem(e)
	if err != nil {
		return err
	}
	scenario, err := system.Spec.Scenario(kit.Console, e.FormValue("story"))
	if err != nil {
		return err
	}
	location, err := c.Play(e, scenario)
	if err != nil {
		return err
	}
	return Done(e, location, location)
}

// Play plays a scenario in the style that the form names, or in each, and returns the page that shows it. It fails
// only if no style took it.
func (c *Console) Play(e echo.Context, scenario *kit.Scenario) (location string, _ error) {
	system, err := c.knownSystem(e)
	if err != nil {
		return "", err
	}
	if e.FormValue("everywhere") == "" {
		id, err := begin(e, system, scenario)
		return c.PageOf(id), err
	}
	sides := url.Values{"story": {scenario.Name}}
	var failure error
	for _, each := range c.Stack.Systems {
		if id, err := begin(e, each, scenario); id != "" {
			sides.Add("id", id)
		} else {
			failure = err
			sides.Add("missing", string(each.Style))
		}
	}
	if sides.Has("id") {
		failure = nil
	}
	return "/side-by-side?" + sides.Encode(), failure
}

// begin returns the id of the scenario's first subject, if that has begun.
func begin(e echo.Context, system *client.System, scenario *kit.Scenario) (string, error) {
	player := system.Customer()
	if e.FormValue("key") != "" { // the same form, filled in alike, is the same request however often it is sent
		player.Key = fmt.Sprint(system.Style, " ", e.Request().PostForm.Encode())
	}
	begun, err := player.Play(e.Request().Context(), scenario)
	switch {
	case len(begun) == 0:
		return "", err
	case begun[0].Refused:
		return "", httpapi.Refuse(http.StatusConflict,
			"the first request was refused, as the scenario allows, so nothing is stored and there is no trace")
	}
	return begun[0].ID, err
}
