package httpapi

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/labstack/echo/v4"

	"orderflow/shared/events"
	"orderflow/shared/failure"
)

// Problem is an RFC 9457 error that is safe to show to the caller.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Field  string `json:"field,omitempty"`
}

func (p *Problem) Error() string { return p.Detail }

// Refuse returns a Problem.
func Refuse(status int, format string, args ...any) *Problem {
	detail := fmt.Sprintf(format, args...)
	return &Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: detail}
}

// At names the field at fault.
func (p *Problem) At(field string) *Problem {
	p.Field = field
	return p
}

// ProblemFor decides what the caller is told about err. It logs what it does not tell.
func ProblemFor(c echo.Context, err error) *Problem {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem
	}
	if invalid, ok := errors.AsType[*events.FieldError](err); ok {
		return Refuse(http.StatusUnprocessableEntity, "%s", invalid).At(invalid.Field)
	}
	if routing, ok := errors.AsType[*echo.HTTPError](err); ok {
		route := c.Request().Method + " " + c.Request().URL.EscapedPath()
		return Refuse(routing.Code, "%s: %s", route, http.StatusText(routing.Code))
	}
	if failure.KindOf(err) == failure.Outage {
		return Refuse(http.StatusServiceUnavailable, "the database is not answering; try again shortly")
	}
	slog.Error("request failed", "route", c.Path(), "error", err)
	return Refuse(http.StatusInternalServerError, "the request failed; the service's log has the cause")
}

func answerProblem(err error, c echo.Context) {
	if c.Response().Committed {
		return
	}
	problem := ProblemFor(c, err)
	if problem.Status == http.StatusServiceUnavailable {
		c.Response().Header().Set(echo.HeaderRetryAfter, "1")
	}
	c.Response().Header().Set(echo.HeaderContentType, "application/problem+json")
	_ = c.JSON(problem.Status, problem) // the caller has gone
}
