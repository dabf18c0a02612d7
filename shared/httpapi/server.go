// Package httpapi is the HTTP server that every process uses: guarded, bounded, and answering errors
// as RFC 9457 problems.
package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
)

const (
	// MaxInFlight is how many requests are served at once. Further ones get 503.
	MaxInFlight = 1024

	drainTime = 5 * time.Second
)

// Config says where a server listens and who may call it.
type Config struct {
	// Listen is a free port on loopback by default.
	Listen string
	// AllowedHosts are the names, other than localhost and IP addresses, by which it is reached.
	AllowedHosts []string
	// AdminToken guards the routes marked Admin. Without one they are closed, even on loopback, where a proxy on
	// the same host may be passing on requests from anywhere.
	AdminToken string
	// Sandbox opens those routes with no token, to requests that come straight to a loopback address.
	Sandbox bool
}

// OwnURL is how a process on this machine reaches the server.
func (c Config) OwnURL() string {
	host, port, _ := net.SplitHostPort(c.Listen) // Run refuses what is no address
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port)
}

// Server is an Echo server.
type Server struct {
	*echo.Echo
	config Config
}

// New returns a Server with no routes.
func New(config Config) *Server {
	config.Listen = cmp.Or(config.Listen, "127.0.0.1:0")
	s := &Server{Echo: echo.New(), config: config}
	s.HTTPErrorHandler = answerProblem
	s.Use(s.refuseOtherSites, shed(), middleware.RecoverWithConfig(middleware.RecoverConfig{
		LogErrorFunc: func(_ echo.Context, err error, stack []byte) error {
			slog.Error("panic", "error", err, "stack", string(stack))
			return err
		},
	}))
	return s
}

// Run serves until ctx ends, and then gives open requests a few seconds.
func (s *Server) Run(ctx context.Context) error {
	listener, err := net.Listen("tcp", s.config.Listen)
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%s is taken: stop what listens there, or choose another address with --listen",
			s.config.Listen)
	} else if err != nil {
		return err
	}
	slog.Info("listening on http://" + listener.Addr().String())
	server := &http.Server{
		Handler:           s,
		MaxHeaderBytes:    32 << 10,
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       15 * time.Second,
		WriteTimeout:      time.Minute,
		IdleTimeout:       2 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	if server.Shutdown(draining) != nil {
		return server.Close()
	}
	return nil
}

func shed() echo.MiddlewareFunc {
	slots := make(chan struct{}, MaxInFlight)
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if IsProbe(c) { // a busy process is alive, and its metrics matter most now
				return next(c)
			}
			select {
			case slots <- struct{}{}:
				defer func() { <-slots }()
				return next(c)
			default:
				return Refuse(http.StatusServiceUnavailable, "too many requests are in progress; try again shortly")
			}
		}
	}
}
