package console

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/trace"
	"orderflow/kit"
	"orderflow/shared/httpapi"
)

type listPage struct {
	Subjects []listed
	// Sought is the id that was searched for, and NotFound why that led nowhere.
	Sought, NotFound string
}

// listed is a subject with the time of its last step. Its Status is empty where that is not known.
type listed struct {
	client.Stamped
	Status string
}

func (c *Console) showRecent(e echo.Context) error { return c.list(e, "recent", 5, listPage{}) }

func (c *Console) listSubjects(e echo.Context) error {
	p := listPage{Sought: e.QueryParam("id")}
	if strings.TrimSpace(p.Sought) != "" {
		_, t, err := trace.Find(e.Request().Context(), c.Stack.Systems, p.Sought)
		if err == nil {
			return e.Redirect(http.StatusSeeOther, c.PageOf(t.Subject))
		} else if !httpapi.HasStatus(err, http.StatusNotFound) && !httpapi.HasStatus(err, http.StatusBadRequest) {
			return err
		}
		p.NotFound = err.Error()
	}
	return c.list(e, "subjects", 25, p)
}

func (c *Console) list(e echo.Context, template string, limit int, p listPage) error {
	ctx := e.Request().Context()
	system, err := c.System(e)
	if err != nil {
		return err
	}
	recent, err := system.Recent(ctx, limit)
	if err != nil {
		return err
	}
	ids, statuses := []string{}, map[string]string{}
	for _, subject := range recent {
		ids = append(ids, subject.ID)
	}
	if err := system.Scan(ctx, ids, func(id string, rows kit.States) error {
		if verdict := system.Spec.Judge(system.World(rows), id); verdict.Exists {
			statuses[id] = cmp.Or(system.Spec.Description(system.World(rows), id).Status, verdict.Outcome, "unfinished")
		}
		return nil
	}); err != nil {
		return err
	}
	for _, subject := range recent {
		p.Subjects = append(p.Subjects, listed{subject, statuses[subject.ID]})
	}
	return c.Render(e, http.StatusOK, template,
		Page[listPage]{Title: c.capitalNoun() + "s", Section: "subjects", Style: system.Style, Data: p})
}
