package httpapi

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

// Probes adds /healthz, /readyz and /metrics.
func (s *Server) Probes(ready echo.HandlerFunc, metrics http.Handler) {
	s.GET("/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	s.GET("/readyz", ready)
	s.GET("/metrics", echo.WrapHandler(metrics))
}

// IsProbe says whether the request is for one of the Probes.
func IsProbe(c echo.Context) bool {
	return c.Path() == "/healthz" || c.Path() == "/readyz" || c.Path() == "/metrics"
}
