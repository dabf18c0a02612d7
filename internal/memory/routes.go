package memory

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	"orderflow/kit"
	"orderflow/shared/httpapi"
	"orderflow/shared/service"
	"orderflow/shared/table"
	"orderflow/shared/work"
)

// Routes returns a service's real routes, on a store. Its administrative ones are open, as in a local stack.
func Routes(svc service.Service, store service.Store) http.Handler {
	server := httpapi.New(httpapi.Config{Sandbox: true})
	if svc.Routes != nil {
		svc.Routes(server, store)
	}
	return server
}

const baseURL = "http://localhost"

// Client returns one whose requests go straight to a handler.
func Client(serve http.HandlerFunc) httpapi.Client {
	return httpapi.Client{URL: baseURL, Via: direct(serve)}
}

type direct http.HandlerFunc

func (serve direct) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	if request.Body == nil {
		request.Body = http.NoBody
	}
	answer := httptest.NewRecorder()
	serve(answer, request)
	return answer.Result(), nil
}

// Store returns a service's store, whose Read works and whose SQL fails with ErrNeedsDatabase.
func (s *System) Store(name string, commit work.Commit) service.Store {
	return service.Store{Querier: rows{noDatabase(), s, name}, Commit: commit}
}

// rows is a table.Memory.
type rows struct {
	*sql.DB
	system  *System
	service string
}

func (r rows) State(declaration *table.Declaration) *table.State {
	r.system.mu.Lock()
	defer r.system.mu.Unlock()
	if at := slices.Index(r.system.Tables, kit.Tables{Service: r.service, Declaration: declaration}); at >= 0 {
		return r.system.States[at]
	}
	return nil
}

var noDatabase = sync.OnceValue(func() *sql.DB { return sql.OpenDB(refusing{}) })

type refusing struct{}

func (refusing) Connect(context.Context) (driver.Conn, error) { return nil, ErrNeedsDatabase }
func (refusing) Driver() driver.Driver                        { return nil }
