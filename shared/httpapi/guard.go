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
	return func(c echo.Context) error {
		switch {
		case s.IsAdmin(c):
			return next(c)
		case s.config.AdminToken != "":
			const challenge = `Basic realm="orderflow: the admin token is the password"`
			c.Response().Header().Set(echo.HeaderWWWAuthenticate, challenge)
			return Refuse(http.StatusUnauthorized, "send the admin token as Authorization: Bearer TOKEN")
		case s.config.isSandbox():
			return Refuse(http.StatusForbidden, "the local sandbox does not serve this route through a proxy")
		}
		return Refuse(http.StatusForbidden, "this route is closed until the server has an admin token (--admin-token)")
	}
}

// proxyHeaders show that a request came from further away than its connection did.
var proxyHeaders = []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP", "Via"}

// IsAdmin says whether Admin would let the request through.
func (s *Server) IsAdmin(c echo.Context) bool {
	request := c.Request()
	if s.config.AdminToken == "" {
		return s.config.isSandbox() &&
			!slices.ContainsFunc(proxyHeaders, func(name string) bool { return request.Header.Values(name) != nil })
	}
	_, token, basic := request.BasicAuth()
	if !basic {
		_, token, _ = strings.Cut(request.Header.Get(echo.HeaderAuthorization), " ")
	}
	return subtle.ConstantTimeCompare([]byte(token), []byte(s.config.AdminToken)) == 1
}

// HasAdmins says whether any request can reach the routes marked Admin.
func (c Config) HasAdmins() bool { return c.AdminToken != "" || c.isSandbox() }

func (c Config) isSandbox() bool {
	host, _, _ := net.SplitHostPort(c.Listen)
	return c.Sandbox && (host == "localhost" || net.ParseIP(host).IsLoopback())
}
