package kittest_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/kit"
	"orderflow/kit/kittest"
	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/httpapi"
	"orderflow/shared/service"
)

type (
	about struct {
		ID string `json:"id"`
	}
	opened struct{ about }
	topped struct{ about }
)

func (a about) Subject() string { return a.ID }
func (about) Validate() error   { return nil }
func (opened) Type() string     { return "opened" }
func (topped) Type() string     { return "topped" }

type wallet struct {
	Cents service.Rows[string, int] `table:"wallets" subject:"id" column:"cents"`
}

func (w *wallet) open(e opened) service.Outcome {
	w.Cents.Put(e.ID, 0)
	return service.Did("opened it")
}

func (w *wallet) topUp(e topped) service.Outcome {
	cents, exists := w.Cents.Get(e.ID)
	if !exists {
		return service.Refused(failure.AsLater(errors.New("it is not open yet"), 0))
	}
	w.Cents.Put(e.ID, cents+500)
	return service.Did("topped it up")
}

func emitting[E events.Event](route string, event func(about) E) service.Request[about, string] {
	return service.When(route, *new(E)).Rule(func(_ *wallet, a about) (string, service.Outcome) {
		return "sent", service.Ignored("it passes it on").Emit(event(a))
	})
}

var (
	open  = emitting("PUT /wallets/{id}", func(a about) opened { return opened{a} })
	topUp = emitting("POST /top-ups", func(a about) topped { return topped{a} })
	mine  = about{"a/b c"}
)

func wallets() *kit.System {
	cents := func(w kit.World, id string) int { n, _ := w.Tables[wallet]("back").Cents.Get(id); return n }
	return &kit.System{
		Name: "wallets",
		Services: func(kit.Env) []service.Service {
			return []service.Service{
				{
					Name: "front", Triggers: []service.Trigger{open.Trigger, topUp.Trigger},
					Routes: func(s *httpapi.Server, store service.Store) {
						open.Serve(s, store)
						topUp.Serve(s, store)
					},
				},
				{
					Name: "back",
					Handlers: []service.Handler{
						service.Rule("open", (*wallet).open), service.Rule("top", (*wallet).topUp),
					},
				},
			}
		},
		Scenarios: []kit.Scenario{{Name: "fill", Run: func(r *kit.Run, id string) {
			r.Do(open, about{id})
			r.Do(topUp, about{id})
		}}},
		Always: func(w kit.World, id string) error {
			if cents(w, id) > 500 {
				return errors.New("too much")
			}
			return nil
		},
		Finished: func(w kit.World, id string) string { return map[int]string{500: "full"}[cents(w, id)] },
	}
}

// failing keeps the message with which a test would fail.
type failing struct {
	testing.TB
	message string
}

func (f *failing) Fatal(args ...any)                 { f.message = fmt.Sprint(args...); runtime.Goexit() }
func (f *failing) Fatalf(format string, args ...any) { f.Fatal(fmt.Sprintf(format, args...)) }

func failureOf(t *testing.T, test func(testing.TB)) string {
	f, done := &failing{TB: t}, make(chan struct{})
	go func() { defer close(done); test(f) }()
	<-done
	return f.message
}

func TestAnEarlyMessageWaitsForTheHeldOneAndDuplicatesAreDropped(t *testing.T) {
	s := kittest.Start(t, wallets())
	s.Hold("back", opened{})
	id := s.Play("fill")
	s.Settle()
	require.Empty(t, s.Outcome(id))
	s.Release()
	s.Duplicate(topped{})
	s.Settle()
	require.Equal(t, "full", s.Outcome(id))
	require.Equal(t, []topped{{about{id}}}, s.Emitted[topped]())
}

func TestWhatGoesWrongFailsTheTest(t *testing.T) {
	for saying, test := range map[string]func(*kittest.System){
		"breaks an invariant: too much": func(s *kittest.System) {
			s.Do(open, mine)
			s.Do(topUp, mine)
			s.Do(topUp, mine)
			s.Settle()
		},
		"back cannot commit topped: it is not open yet": func(s *kittest.System) { s.Do(topUp, mine); s.Settle() },
		`no service "front" that subscribes to opened`:  func(s *kittest.System) { s.Hold("front", opened{}) },
		"nothing to duplicate":                          func(s *kittest.System) { s.Duplicate(opened{}) },
		"only the services of StartOnPostgres":          func(s *kittest.System) { s.DB("back") },
	} {
		require.Contains(t, failureOf(t, func(t testing.TB) { test(kittest.Start(t, wallets())) }), saying)
	}
	require.Contains(t, failureOf(t, func(t testing.TB) { kittest.Verify(t, wallets()) }), "an invariant is broken",
		"a repeated top-up counts twice")
}

func TestAServedRequestIsAboutTheSubjectInItsPath(t *testing.T) {
	s := kittest.Start(t, wallets())
	put := func(path string, body any) error {
		request := httpapi.Request{Method: http.MethodPut, Path: path, Body: body}
		_, err := httpapi.Call[string](context.Background(), s.Client("front"), request)
		return err
	}
	require.NoError(t, put("/wallets/a%2Fb%20c", mine))
	require.ErrorContains(t, put("/wallets/yours", mine), `the path is about "yours"`)
	require.NoError(t, put("/wallets/x", about{}))
	require.NoError(t, put("/wallets/y", nil))
	_, err := httpapi.Call[string](t.Context(), s.Client("front"),
		httpapi.Request{Method: http.MethodPost, Path: "/top-ups", Body: about{}})
	require.True(t, httpapi.HasStatus(err, http.StatusUnprocessableEntity), "a request with no subject")
	require.Equal(t, []opened{{mine}, {about{"x"}}, {about{"y"}}}, s.Emitted[opened]())
}

func TestMistakesInASystemAreNamed(t *testing.T) {
	unlisted := emitting("POST /other", func(a about) opened { return opened{a} })
	run := func(run func(*kit.Run, string)) func(*kit.System) {
		return func(s *kit.System) { s.Scenarios[0].Run = run }
	}
	for saying, spoil := range map[string]func(*kit.System){
		"its Name must be":         func(s *kit.System) { s.Name = "My Saga" },
		"it needs Finished":        func(s *kit.System) { s.Finished = nil },
		"the same name as another": func(s *kit.System) { s.Scenarios = append(s.Scenarios, s.Scenarios[0]) },
		"must begin with r.Do":     run(func(r *kit.Run, id string) { r.Maybe(open, about{id}) }),
		"as its Subject()":         run(func(r *kit.Run, _ string) { r.Do(open, mine) }),
		"which no service lists":   run(func(r *kit.Run, id string) { r.Do(unlisted, about{id}) }),
		"names both a service and a fake": func(s *kit.System) {
			s.Fakes = func(kit.Env) []service.Service { return []service.Service{{Name: "back"}} }
		},
	} {
		system := wallets()
		spoil(system)
		require.Contains(t, failureOf(t, func(t testing.TB) { kittest.Start(t, system) }), saying)
	}
}
