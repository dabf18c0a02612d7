package service

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/labstack/echo/v4"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

var (
	routeName   = regexp.MustCompile(`^(POST|PUT|PATCH|DELETE) (/\S*)$`)
	placeholder = regexp.MustCompile(`\{[^/{}]+\}`)
)

// Route reads the trigger's name as an HTTP route, such as "POST /orders/{id}/cancel". It returns the path with
// subject in place of the part in braces, and false if the name is no route.
func (t Trigger) Route(subject string) (method, path string, isRoute bool) {
	found := routeName.FindStringSubmatch(t.Name)
	if found == nil {
		return "", "", false
	}
	return found[1], placeholder.ReplaceAllLiteralString(found[2], subject), true
}

// Serve adds the request to a server, at the route that its name gives. The route reads the body as the input, calls
// its Validate method if it has one, commits the rule, and answers with the rule's answer as JSON. A part of the path
// in braces is the subject: it fills the input's JSON field of that name, so the body may leave that out, or be empty.
// For anything else, write the route yourself and call Do.
func (r Request[I, A]) Serve(server *httpapi.Server, store Store, guards ...echo.MiddlewareFunc) {
	method, path, isRoute := r.Route(":subject")
	if !isRoute {
		panic(fmt.Sprintf(`Serve needs a request that is named like "POST /transfers", not %q`, r.Name))
	}
	field := strings.Trim(placeholder.FindString(r.Name), "{}")
	server.Add(method, path, func(c echo.Context) error {
		input, err := readInput[I](c, field)
		if err != nil {
			return err
		}
		answer, err := r.Do(c.Request().Context(), store, input)
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, answer)
	}, guards...)
}

// readInput takes the name that the path gives the subject, or "" if the path has none.
func readInput[I Input](c echo.Context, field string) (input I, err error) {
	if field == "" || c.Request().ContentLength != 0 {
		if input, err = httpapi.Body[I](c); err != nil {
			return input, err
		}
	}
	inPath := httpapi.Param(c, "subject")
	if field != "" && input.Subject() == "" {
		text, _ := json.Marshal(map[string]string{field: inPath}, events.Format)
		_ = json.Unmarshal(text, &input, events.Format) // if there is no such field, the check says what is missing
	}
	err = checkInput(&input, inPath)
	return input, err
}

func checkInput[I Input](input *I, inPath string) (err error) {
	if checked, can := any(input).(interface{ Validate() error }); can {
		err = checked.Validate()
	}
	subject := (*input).Subject()
	if err = cmp.Or(err, events.CheckSubject(subject)); err != nil {
		if _, named := errors.AsType[*events.FieldError](err); !named {
			return httpapi.Refuse(http.StatusUnprocessableEntity, "%v", err)
		}
		return err
	}
	if inPath != "" && inPath != subject {
		return httpapi.Refuse(http.StatusUnprocessableEntity, "the path is about %q, and the body about %q",
			inPath, subject)
	}
	return nil
}
