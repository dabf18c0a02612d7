package httpapi

import (
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"
)

// refuseOtherSites keeps a page from another site, open in the user's browser, away from the API.
// Such a page either sends its own Origin, or has pointed its own name at our address.
func (s *Server) refuseOtherSites(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		request := c.Request()
		host := strings.ToLower((&url.URL{Host: request.Host}).Hostname())
		listed := slices.ContainsFunc(s.config.AllowedHosts, func(name string) bool { return Fold(name) == host })
		if !listed && host != "localhost" && net.ParseIP(host) == nil {
			return Refuse(http.StatusForbidden, "the Host %q is not served here; list it in --allowed-hosts", host)
		}
		if origin := request.Header.Get(echo.HeaderOrigin); origin != "" {
			if parsed, err := url.Parse(origin); err != nil || parsed.Host != request.Host {
				return Refuse(http.StatusForbidden, "requests from the Origin %q are not accepted", origin)
			}
		}
		c.Response().Header().Set(echo.HeaderXContentTypeOptions, "nosniff")
		return next(c)
	}
}

// Admin is middleware for routes that change the shop or list its customers' data. The token comes
// as a bearer token or, from a browser, as the password of basic authentication.
func (s *Server) Admin(next echo.HandlerFunc) echo.HandlerFunc {
	switch {
	case s.config.AdminToken == "" && s.config.OnLoopback():
		return next
	case s.config.AdminToken == "":
		return func(echo.Context) error {
			return Refuse(http.StatusForbidden,
				"this server listens beyond loopback, so this route is closed until --admin-token is set")
		}
	}
	return func(c echo.Context) error {
		_, token, basic := c.Request().BasicAuth()
		if !basic {
			_, token, _ = strings.Cut(c.Request().Header.Get(echo.HeaderAuthorization), " ")
		}
		if subtle.ConstantTimeCompare([]byte(token), []byte(s.config.AdminToken)) != 1 {
			const challenge = `Basic realm="orderflow: the admin token is the password"`
			c.Response().Header().Set(echo.HeaderWWWAuthenticate, challenge)
			return Refuse(http.StatusUnauthorized, "send the admin token as Authorization: Bearer TOKEN")
		}
		return next(c)
	}
}

// OnLoopback says whether only this machine can reach the server.
func (c Config) OnLoopback() bool {
	host, _, _ := net.SplitHostPort(c.Listen)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}
