// Package console is the web page on which to watch the event flow, break it and see it heal. It is
// a process of its own that uses what the CLI uses, so no order depends on it.
package console

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"html/template"
	"io/fs"
	"net/http"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"orderflow/internal/experiment/verify"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/diagram"
	"orderflow/internal/inspect/trace"
	"orderflow/kit"
	"orderflow/shared/httpapi"
	"orderflow/shared/runner"
)

var (
	//go:embed static
	static embed.FS
	//go:embed pages
	pageFiles embed.FS
)

const contentSecurityPolicy = "default-src 'self'; frame-ancestors 'none'; form-action 'self'; base-uri 'none'"

// Console is the pages of one stack, or the explorer alone.
type Console struct {
	Stack     *client.Stack
	extension Extension
	pages     *template.Template
	live      *live
	auditor   *auditor
	// known are the program's systems. explores is the explorer's system and style, unless its URL names others. Its
	// System is nil if the stack runs none of the known.
	known    []*kit.System
	explores verify.Setup
}

// Extension is what a program adds to the console of its own systems.
type Extension struct {
	// Path is that of the list of subjects. The default is /subjects.
	Path string
	// Templates holds *.html files, which add pages and replace blocks.
	Templates fs.FS
	// Routes are added last, so they may replace the list of subjects.
	Routes func(*Console, *httpapi.Server)
	// Detail reads what the blocks of a subject's page show.
	Detail func(context.Context, *client.System, *trace.Trace) any
}

// Run serves the console of a stack until ctx ends.
func Run(ctx context.Context, stack *client.Stack, known []*kit.System, extra Extension, config httpapi.Config) error {
	if !config.HasAdmins() {
		return errors.New("the console shows customers' data and stops services, so it needs --admin-token")
	}
	c := &Console{Stack: stack, live: newLive(ctx, stack), auditor: &auditor{stack: stack, running: ctx}, known: known}
	if spec := stack.Systems[0].Spec; spec != nil {
		c.extension, c.explores.System = extra, spec
	}
	server := c.server(config)
	subjects := c.extension.Path
	server.GET("/", c.showMap)
	server.GET("/live", c.live.stream)
	server.GET("/recent", c.showRecent)
	server.GET("/audit", c.showAudit)
	server.POST("/audit", c.runAudit)
	server.POST("/faults", c.injectFault)
	server.POST("/stories", c.playScenario)
	server.GET(subjects, c.listSubjects)
	server.GET(subjects+"/:id", c.showSubject)
	server.GET(subjects+"/:id/steps", c.showSteps)
	server.POST(subjects+"/:id/redeliver", c.redeliver)
	server.GET("/side-by-side", c.showSideBySide)
	server.GET("/dead-letters", c.listDeadLetters)
	server.GET("/dead-letters/:id", c.showDeadLetter)
	server.POST("/dead-letters/replay", c.replay)
	server.POST("/dead-letters/:id/discard", c.discard)
	if c.extension.Routes != nil {
		c.extension.Routes(c, server)
	}
	return server.Run(ctx)
}

// server has what the console and the explorer alone both serve.
func (c *Console) server(config httpapi.Config) *httpapi.Server {
	c.extension.Path = cmp.Or(c.extension.Path, "/subjects")
	c.pages = c.parsePages()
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
			if len(c.Stack.Systems) == 0 { // the explorer holds nobody's data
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
