package httpapi_test

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"

	"orderflow/shared/httpapi"
)

func answer(server *httpapi.Server, host string, header http.Header) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, "/", nil)
	request.Host, request.Header = host, header
	response := httptest.NewRecorder()
	server.ServeHTTP(response, request)
	return response
}

func TestGuards(t *testing.T) {
	deployed := httpapi.Config{Listen: "127.0.0.1:1"}
	loopback := httpapi.Config{Listen: "127.0.0.1:1", Sandbox: true}
	exposed := httpapi.Config{Listen: ":1", AllowedHosts: []string{" ORDERS"}, Sandbox: true}
	guarded := exposed
	guarded.AdminToken = "secret"
	from := func(origin string) http.Header { return http.Header{"Origin": {origin}} }
	for name, c := range map[string]struct {
		config httpapi.Config
		host   string
		header http.Header
		want   int
	}{
		"loopback":                {loopback, "127.0.0.1:1", nil, 204},
		"no token, on loopback":   {deployed, "127.0.0.1:1", nil, 403},
		"Forwarded":               {loopback, "127.0.0.1:1", http.Header{"Forwarded": {"for=192.0.2.1"}}, 403},
		"X-Forwarded-For":         {loopback, "127.0.0.1:1", http.Header{"X-Forwarded-For": {""}}, 403},
		"X-Real-IP":               {loopback, "127.0.0.1:1", http.Header{"X-Real-Ip": {"192.0.2.1"}}, 403},
		"its own page":            {loopback, "localhost:1", from("http://localhost:1"), 204},
		"another site":            {loopback, "localhost:1", from("https://other.example"), 403},
		"another port":            {loopback, "localhost:1", from("http://localhost:2"), 403},
		"a sandboxed frame":       {loopback, "localhost:1", from("null"), 403},
		"a name pointed at us":    {loopback, "other.example:1", from("http://other.example:1"), 403},
		"exposed, no token set":   {exposed, "orders:1", nil, 403},
		"exposed, no token given": {guarded, "orders:1", nil, 401},
		"wrong token":             {guarded, "orders:1", http.Header{"Authorization": {"Bearer guess"}}, 401},
		"bearer token":            {guarded, "Orders:1", http.Header{"Authorization": {"Bearer secret"}}, 204},
		"browser password":        {guarded, "orders:1", http.Header{"Authorization": {"Basic eDpzZWNyZXQ="}}, 204},
	} {
		server := httpapi.New(c.config)
		server.POST("/", func(c echo.Context) error { return c.NoContent(http.StatusNoContent) }, server.Admin)
		require.Equal(t, c.want, answer(server, c.host, c.header).Code, name)
	}
}

func TestOverloadIsShed(t *testing.T) {
	server := httpapi.New(httpapi.Config{})
	entered, release := make(chan struct{}, httpapi.MaxInFlight+1), make(chan struct{})
	server.POST("/", func(c echo.Context) error {
		entered <- struct{}{}
		<-release
		return c.NoContent(http.StatusNoContent)
	})
	server.Probes(nil, http.NotFoundHandler())
	var callers sync.WaitGroup
	for range httpapi.MaxInFlight {
		callers.Go(func() { answer(server, "localhost", nil) })
		<-entered
	}
	shed := answer(server, "localhost", nil)
	require.Equal(t, http.StatusServiceUnavailable, shed.Code)
	require.Equal(t, "1", shed.Header().Get("Retry-After"))
	alive := httptest.NewRecorder()
	server.ServeHTTP(alive, httptest.NewRequest(http.MethodGet, "http://localhost/healthz", nil))
	require.Equal(t, http.StatusOK, alive.Code, "a busy process is alive")
	close(release)
	callers.Wait()
	require.Equal(t, http.StatusNoContent, answer(server, "localhost", nil).Code)
}
