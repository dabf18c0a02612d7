package console

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json/jsontext"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/labstack/echo/v4"

	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/diagram"
	"orderflow/kit"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

func (c *Console) parsePages() *template.Template {
	spec, brand := c.explores.System, "orderflow"
	if spec != nil {
		brand = spec.DefaultNamespace()
	}
	pages := template.Must(template.New("").Funcs(template.FuncMap{
		"brand":     func() string { return brand },
		"noun":      spec.SubjectNoun,
		"Noun":      c.capitalNoun,
		"known":     func() bool { return spec != nil },
		"hasStyles": func() bool { return spec != nil && len(spec.Styles) > 1 },
		"subjects":  func() string { return c.extension.Path },
		"pageOf":    c.PageOf,
		"command":   func() string { return term.Program },
		"money":     events.Money,
		"count":     term.Count[int],
		"join":      strings.Join,
		"sequence":  diagram.Sequence,
		"clock":     func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
		"indent": func(data jsontext.Value) string {
			text := data.Clone()
			_ = text.Indent(jsontext.WithIndent("  ")) // what is no JSON shows as it is
			return text.String()
		},
	}).ParseFS(pageFiles, "pages/*.html"))
	if c.extension.Templates != nil {
		template.Must(pages.ParseFS(c.extension.Templates, "*.html"))
	}
	return pages
}

func (c *Console) capitalNoun() string {
	noun := []rune(c.explores.System.SubjectNoun())
	return string(unicode.ToTitle(noun[0])) + string(noun[1:])
}

// PageOf is the path of a subject's page.
func (c *Console) PageOf(id string) string { return c.extension.Path + "/" + url.PathEscape(id) }

// Page is what every template gets.
type Page[D any] struct {
	Title, Section string
	// Style is the one that is shown, of Styles.
	Style  kit.Style
	Styles []kit.Style
	// Key is the idempotency key of the page's forms. A form that comes back with a problem keeps its own.
	Key  string
	Data D
}

// Render answers with a template.
func (c *Console) Render[D any](e echo.Context, status int, name string, p Page[D]) error {
	for _, system := range c.Stack.Systems {
		p.Styles = append(p.Styles, system.Style)
	}
	p.Key = cmp.Or(e.Request().PostFormValue("key"), rand.Text())
	var html bytes.Buffer
	if err := c.pages.ExecuteTemplate(&html, name, p); err != nil {
		return err
	}
	return e.HTMLBlob(status, html.Bytes())
}

// System returns the one that the request names, or else the first.
func (c *Console) System(e echo.Context) (*client.System, error) {
	systems, err := c.Stack.Select(kit.Style(e.FormValue("style")))
	if err != nil {
		return nil, err
	}
	return systems[0], nil
}

// asksInBackground says whether the page's script sent the request, and wants only a line of text.
func asksInBackground(e echo.Context) bool {
	return e.Request().Header.Get(echo.HeaderAccept) == echo.MIMETextPlain
}

// Done answers a button. Without scripts it leads to a page.
func Done(e echo.Context, message, location string) error {
	if asksInBackground(e) {
		return e.String(http.StatusOK, message)
	}
	return e.Redirect(http.StatusSeeOther, location)
}

type errorPage struct {
	*httpapi.Problem
	// Passes says that the page should keep trying to load.
	Passes bool
}

func (c *Console) showError(err error, e echo.Context) {
	if e.Response().Committed {
		return
	}
	problem := httpapi.ProblemFor(e, err)
	if client.Unreachable(err) {
		problem.Detail = err.Error() + ". The map shows what is down."
	}
	if asksInBackground(e) || problem.Status == http.StatusUnsupportedMediaType { // no browser sends JSON here
		_ = e.String(problem.Status, problem.Detail) // the browser has gone
		return
	}
	passes := problem.Status >= http.StatusInternalServerError && e.Request().Method == http.MethodGet
	_ = c.Render(e, problem.Status, "error", Page[errorPage]{Title: problem.Title, Data: errorPage{problem, passes}})
}
