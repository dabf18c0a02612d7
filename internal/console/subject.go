package console

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/trace"
	"orderflow/shared/httpapi"
)

type subjectPage struct {
	*trace.Trace
	// Detail is the Extension's.
	Detail any
}

// NumberOf returns the number of the step with a key.
func (p subjectPage) NumberOf(key string) int {
	for _, step := range p.Steps {
		if step.Key == key {
			return step.Number
		}
	}
	return 0
}

// subject finds the one that the path names.
func (c *Console) subject(e echo.Context) (*client.System, *trace.Trace, error) {
	return trace.Find(e.Request().Context(), c.Stack.Systems, httpapi.Param(e, "id"))
}

func (c *Console) showSubject(e echo.Context) error {
	system, t, err := c.subject(e)
	if err != nil {
		return err
	}
	p := subjectPage{Trace: t}
	if c.extension.Detail != nil {
		p.Detail = c.extension.Detail(e.Request().Context(), system, t)
	}
	return c.Render(e, http.StatusOK, "subject", Page[subjectPage]{
		Title: c.capitalNoun() + " " + t.Subject, Section: "subjects", Style: t.Style, Data: p,
	})
}

// played is what the map needs to play a subject.
type played struct {
	Steps   []playedStep `json:"steps"`
	Waiting []string     `json:"waiting"`
	Settled bool         `json:"settled"`
	Summary string       `json:"summary"`
}

type playedStep struct {
	*trace.Step
	Words string `json:"words"`
}

func (c *Console) showSteps(e echo.Context) error {
	system, t, err := c.subject(e)
	if err != nil {
		return err
	}
	p := played{Waiting: t.Waiting, Settled: t.Settled(), Summary: c.capitalNoun() + " " + t.Summary() + "."}
	for _, held := range t.State {
		if system.Layout.IsFake(held.Part) && held.Holds != trace.NoRow {
			p.Summary += " Outside, " + held.Part + " has: " + held.Holds + "."
		}
	}
	for _, step := range t.Steps {
		p.Steps = append(p.Steps, playedStep{step, step.Words()})
	}
	return e.JSON(http.StatusOK, p)
}

func (c *Console) redeliver(e echo.Context) error {
	system, t, err := c.subject(e)
	if err != nil {
		return err
	}
	n, err := system.Redeliver(e.Request().Context(), t.Subject, e.FormValue("event"))
	if err != nil {
		return err
	}
	return Done(e, "Put "+term.Count(n, "event")+" back in the outbox, to be sent again.", c.PageOf(t.Subject))
}
