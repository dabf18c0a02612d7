// Package console is the web page on which to watch the event flow, break it and see it heal. It is
// a process of its own that uses what the CLI uses, so no order depends on it.
package console

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"encoding/json/jsontext"
	"errors"
	"html/template"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"orderflow/internal/cli/term"
	"orderflow/internal/experiment/verify"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/diagram"
	"orderflow/internal/saga"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/runner"
)

var (
	//go:embed static
	static embed.FS
	//go:embed pages
	pageFiles embed.FS

	pages = template.Must(template.New("").Funcs(template.FuncMap{
		"money":    events.Money,
		"count":    term.Count[int],
		"duration": term.Duration,
		"join":     strings.Join,
		"sequence": diagram.Sequence,
		"clock":    func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
		"indent": func(data jsontext.Value) string {
			text := data.Clone()
			_ = text.Indent(jsontext.WithIndent("  ")) // what is no JSON shows as it is
			return text.String()
		},
	}).ParseFS(pageFiles, "pages/*.html"))
)

const contentSecurityPolicy = "default-src 'self'; frame-ancestors 'none'; form-action 'self'; base-uri 'none'"

type console struct {
	stack   *client.Stack
	live    *live
	auditor *auditor
	// explores is the explorer's saga and style, unless its URL names others.
	explores verify.Setup
}

// Run serves the console of a stack until ctx ends.
func Run(ctx context.Context, stack *client.Stack, config httpapi.Config) error {
	if !config.HasAdmins() {
		return errors.New("the console shows customers' data and stops services, so it needs --admin-token")
	}
	c := &console{stack: stack, live: newLive(ctx, stack), auditor: &auditor{stack: stack, running: ctx}}
	c.explores = verify.Setup{Saga: stack.Manifest.Saga.Saga(), Style: saga.Choreography}
	server := c.server(config)
	server.GET("/", c.showMap)
	server.GET("/live", c.live.stream)
	server.GET("/recent", c.showRecent)
	server.GET("/audit", c.showAudit)
	server.POST("/audit", c.runAudit)
	server.POST("/faults", c.injectFault)
	server.POST("/stories", c.placeStory)
	server.GET("/orders", c.listOrders)
	server.POST("/orders", c.placeOrder)
	server.GET("/orders/:id", c.showOrder)
	server.GET("/orders/:id/steps", c.showSteps)
	server.POST("/orders/:id/cancel", c.onOrder(cancelOrder))
	server.POST("/orders/:id/redeliver", c.onOrder(redeliver))
	server.POST("/orders/:id/nudge", c.onOrder(nudge))
	server.GET("/side-by-side", c.showSideBySide)
	server.GET("/dead-letters", c.listDeadLetters)
	server.GET("/dead-letters/:id", c.showDeadLetter)
	server.POST("/dead-letters/replay", c.replay)
	server.POST("/dead-letters/:id/discard", c.discard)
	server.POST("/refunds/repair", c.repairRefunds)
	return server.Run(ctx)
}

// server has what the console and the explorer alone both serve.
func (c *console) server(config httpapi.Config) *httpapi.Server {
	server := httpapi.New(config)
	server.HTTPErrorHandler = c.showError
	server.Use(func(next echo.HandlerFunc) echo.HandlerFunc {
		guarded := server.Admin(next)
		return func(e echo.Context) error {
			if httpapi.IsProbe(e) {
				return next(e)
			}
			e.Response().Header().Set(echo.HeaderContentSecurityPolicy, contentSecurityPolicy)
			e.Response().Header().Set(echo.HeaderCacheControl, "no-store")
			e.Request().Body = http.MaxBytesReader(e.Response(), e.Request().Body, httpapi.MaxBody)
			if len(c.stack.Systems) == 0 { // the explorer holds nobody's data
				return next(e)
			}
			return guarded(e)
		}
	})
	server.Probes(runner.Readiness{Ready: true}.Answer, promhttp.Handler())
	assets, _ := fs.Sub(static, "static") // it is embedded
	server.StaticFS("/static", assets)
	server.GET("/diagram.css", func(e echo.Context) error {
		return e.Blob(http.StatusOK, "text/css", []byte(diagram.CSS))
	})
	server.GET("/explore", c.explore)
	return server
}

// page is what every template gets.
type page[D any] struct {
	Title, Section string
	// Style is the one that is shown, of Styles.
	Style  saga.Style
	Styles []saga.Style
	// Key is the idempotency key of the page's forms. A form that comes back with a problem keeps its own.
	Key  string
	Data D
}

func render[D any](c *console, e echo.Context, status int, name string, p page[D]) error {
	for _, system := range c.stack.Systems {
		p.Styles = append(p.Styles, system.Style)
	}
	p.Key = cmp.Or(e.Request().PostFormValue("key"), rand.Text())
	var html bytes.Buffer
	if err := pages.ExecuteTemplate(&html, name, p); err != nil {
		return err
	}
	return e.HTMLBlob(status, html.Bytes())
}

// system returns the one that the request names, or else the first.
func (c *console) system(e echo.Context) (*client.System, error) {
	systems, err := c.stack.Select(saga.Style(e.FormValue("style")))
	if err != nil {
		return nil, err
	}
	return systems[0], nil
}

// asksInBackground says whether the page's script sent the request, and wants only a line of text.
func asksInBackground(e echo.Context) bool {
	return e.Request().Header.Get(echo.HeaderAccept) == echo.MIMETextPlain
}

// done answers a button. Without scripts it leads to a page.
func done(e echo.Context, message, location string) error {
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

func (c *console) showError(err error, e echo.Context) {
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
	_ = render(c, e, problem.Status, "error", page[errorPage]{Title: problem.Title, Data: errorPage{problem, passes}})
}
