package memory

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"orderflow/shared/httpapi"
	"orderflow/shared/service"
	"orderflow/shared/work"
)

// Calls is what has been sent to the fakes.
type Calls struct {
	Fakes []string
	First *Request
	// Mistake is the first fault in a fake's own rule.
	Mistake error
}

// Request is one that was sent to a fake.
type Request struct {
	Fake, Method, Path string
	Header             http.Header
	Body               string
}

func (r *Request) String() string { return r.Method + " " + r.Path }

// Calls returns those that have been made since it was last asked.
func (s *System) Calls() (made Calls) {
	s.mu.Lock()
	defer s.mu.Unlock()
	made, s.calls = s.calls, Calls{}
	return made
}

// Resend sends a request to its fake again, and drops the answer.
func (s *System) Resend(ctx context.Context, r *Request) { s.serve(ctx, httptest.NewRecorder(), r) }

func (s *System) fakeClient(name string) httpapi.Client {
	return Client(func(out http.ResponseWriter, sent *http.Request) {
		body, _ := io.ReadAll(sent.Body) // it is in memory
		s.serve(sent.Context(), out, &Request{name, sent.Method, sent.URL.RequestURI(), sent.Header, string(body)})
	})
}

func (s *System) serve(ctx context.Context, out http.ResponseWriter, r *Request) {
	routes := s.reach(r)
	if routes == nil {
		s.noteMistake(fmt.Errorf("a call went to %q, which is not among the System's Fakes", r.Fake))
		out.WriteHeader(http.StatusNotFound)
		return
	}
	request := httptest.NewRequestWithContext(ctx, r.Method, baseURL+r.Path, strings.NewReader(r.Body))
	request.Header = r.Header.Clone()
	routes.ServeHTTP(out, request)
}

// reach notes a request, and returns its fake's routes. They are made only now, since the fakes are built after the
// services that call them.
func (s *System) reach(r *Request) http.Handler {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls.First = cmp.Or(s.calls.First, r); !slices.Contains(s.calls.Fakes, r.Fake) {
		s.calls.Fakes = append(s.calls.Fakes, r.Fake)
	}
	at := slices.IndexFunc(s.Fakes, func(fake service.Service) bool { return fake.Name == r.Fake })
	if at >= 0 && s.routes[r.Fake] == nil {
		s.routes[r.Fake] = Routes(s.Fakes[at], s.Store(r.Fake, func(_ context.Context, w *work.Work) error {
			err := s.Apply(r.Fake, w)
			s.noteMistake(err)
			return err
		}))
	}
	return s.routes[r.Fake]
}

func (s *System) noteMistake(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls.Mistake = cmp.Or(s.calls.Mistake, err)
}
