package httpapi

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/postgres"
)

// Problem is an RFC 9457 error that is safe to show to the caller.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Field  string `json:"field,omitempty"`
	// Body and RetryAfter are as another server gave them, in a Problem that Call returns.
	Body       []byte        `json:"-"`
	RetryAfter time.Duration `json:"-"`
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
	if refusal := Refusal(c, err); refusal != nil {
		return refusal
	}
	slog.Error("request failed", "route", c.Path(), "error", err)
	return Refuse(http.StatusInternalServerError, "the request failed; the service's log has the cause")
}

// Refusal is ProblemFor for an error that may be told, and nil for any other.
func Refusal(c echo.Context, err error) *Problem {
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
	if errors.Is(err, postgres.ErrOutcomeUnknown) {
		return Refuse(http.StatusServiceUnavailable,
			"the database did not confirm in time, so the request may or may not have taken effect")
	}
	if err != nil && (failure.KindOf(err) == failure.Outage || c.Request().Context().Err() != nil) {
		return Refuse(http.StatusServiceUnavailable, "the database is not answering; try again shortly")
	}
	return nil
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
