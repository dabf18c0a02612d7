package verify_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/internal/experiment/verify"
	"orderflow/internal/inspect/trace"
	"orderflow/kit"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/service"
)

// The tests' systems are made of these: a service "front" whose request emits some events, and services that each keep
// one number for a subject.

type about struct {
	ID string `json:"id"`
	N  int    `json:"n"`
}

func (a about) Subject() string { return a.ID }
func (about) Validate() error   { return nil }

type (
	first  struct{ about }
	second struct{ about }
)

func (first) Type() string  { return "first" }
func (second) Type() string { return "second" }

type tally struct {
	Numbers service.Rows[string, int] `table:"numbers" subject:"id" column:"n"`
}

func (t *tally) of(id string) int {
	n, _ := t.Numbers.Get(id)
	return n
}

func (t *tally) add(id string, n int) service.Outcome {
	t.Numbers.Put(id, t.of(id)+n)
	return service.Did("added %d", n)
}

func numberIn(w kit.World, name, id string) int { return w.Tables[tally](name).of(id) }

func handling(name string, handlers ...service.Handler) service.Service {
	return service.Service{Name: name, Handlers: handlers}
}

// toy returns a system that has finished when the service "back" has the number want, and that must never exceed it.
func toy(emits func(about) []events.Event, want int, services func(kit.Env) []service.Service) *kit.System {
	begin := service.When("POST /begin", first{}, second{}).Rule(func(t *tally, a about) (int, service.Outcome) {
		if t.of(a.ID) > 0 {
			return 0, service.Ignored("it has begun")
		}
		return 0, t.add(a.ID, 1).Emit(emits(a)...)
	})
	return &kit.System{
		Name: "toy",
		Services: func(env kit.Env) []service.Service {
			return append(services(env), service.Service{Name: "front", Triggers: []service.Trigger{begin.Trigger}})
		},
		Scenarios: []kit.Scenario{{Name: "begin", Run: func(r *kit.Run, id string) { r.Do(begin, about{ID: id}) }}},
		Always: func(w kit.World, id string) error {
			if n := numberIn(w, "back", id); n > want {
				return fmt.Errorf("back has %d", n)
			}
			return nil
		},
		Finished: func(w kit.World, id string) string {
			return map[bool]string{true: "done"}[numberIn(w, "back", id) == want]
		},
	}
}

func onlyFirst(a about) []events.Event { return []events.Event{first{a}} }
func both(a about) []events.Event      { return []events.Event{first{a}, second{a}} }

func back(handlers ...service.Handler) func(kit.Env) []service.Service {
	return func(kit.Env) []service.Service { return []service.Service{handling("back", handlers...)} }
}

func verified(t *testing.T, plan verify.Plan) (verify.Result, string) {
	t.Helper()
	require.NoError(t, plan.System.Check())
	result, err := verify.Run(t.Context(), plan)
	require.NoError(t, err)
	var text strings.Builder
	result.Write(&text)
	return result, text.String()
}

func holds(t *testing.T, system *kit.System) (verify.Result, string) {
	t.Helper()
	result, text := verified(t, verify.Plan{System: system})
	require.NoError(t, result.Err(), text)
	return result, text
}

// breaks also follows the violation's link, as the explorer does.
func breaks(t *testing.T, system *kit.System, saying string) (kit.Kind, []*trace.Step) {
	t.Helper()
	result, text := verified(t, verify.Plan{System: system})
	require.Len(t, result.Violations, 1, text)
	found := result.Violations[0]
	require.Contains(t, found.Detail, saying)

	machine, err := verify.New(verify.Setup{System: system, Scenario: &system.Scenarios[0]})
	require.NoError(t, err)
	play := machine.Begin()
	_, path, _ := strings.Cut(found.Link, "&path=")
	for name := range strings.SplitSeq(path, ",") {
		require.NoError(t, play.Choose(name))
	}
	require.Contains(t, play.Violations(), found.Violation)
	return found.Kind, found.Steps
}

// agency returns the Fakes of a system whose one outside system takes one request.
func agency[A any](request service.Request[about, A]) func(kit.Env) []service.Service {
	return func(kit.Env) []service.Service {
		return []service.Service{{Name: "agency", Triggers: []service.Trigger{request.Trigger},
			Routes: func(server *httpapi.Server, store service.Store) { request.Serve(server, store) }}}
	}
}
