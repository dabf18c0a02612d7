// Package customer sends a scenario's requests over HTTP, for the console, load, chaos and the test kit.
package customer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"uuid"

	"orderflow/kit"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

// Customer plays scenarios on one system.
type Customer struct {
	Layout kit.Layout
	Call   kit.Caller
	// Key, if set, decides the subjects' ids, so that playing again repeats the same requests.
	Key string
	// Maybe decides whether to send a request of Run.Maybe. If it is nil, none is sent.
	Maybe func() bool
}

// Subject is one that a scenario has begun, or has tried to.
type Subject struct {
	ID      string
	Refused bool
	// Renamed says that the service has chosen the id, in place of the one that the scenario was given.
	Renamed bool
}

// Play sends a scenario's requests, one after another. After an error it still returns the subjects that have begun.
func (c Customer) Play(ctx context.Context, scenario *kit.Scenario) (begun []Subject, _ error) {
	run := scenario.Plan(c.newIDs())
	places := map[string]int{} // in begun, by the id that the scenario was given
	for i, request := range run.Requests {
		if request.Kind == kit.Meanwhile || (request.Kind == kit.Maybe && (c.Maybe == nil || !c.Maybe())) {
			continue
		}
		id := request.Input.Subject()
		place, hasBegun := places[id]
		begins := !hasBegun && slices.Contains(run.Subjects, id)
		if hasBegun {
			id = begun[place].ID
		}
		if id != request.Input.Subject() && request.Send == nil {
			return begun, fmt.Errorf("%s needs a Send too: the service has chosen the subject's id, "+
				"and this request's input has the scenario's", request.Trigger.Name)
		}
		given, err := c.send(ctx, request, id, fmt.Sprint(run.Subjects[0], "-", i))
		refused := isRefusal(err) && (!begins || scenario.MayEnd(kit.Refused))
		if err != nil && !refused {
			return begun, fmt.Errorf("%s: %w", request.Trigger.Name, err)
		}
		if begins {
			places[id] = len(begun)
			begun = append(begun, Subject{cmp.Or(given, id), refused, given != "" && given != id})
		}
	}
	return begun, nil
}

func (c Customer) newIDs() func() string {
	n := 0
	return func() string {
		if n++; c.Key != "" {
			return events.DerivedID(fmt.Sprint(c.Key, " ", n))
		}
		return uuid.NewV7().String()
	}
}

func (c Customer) send(ctx context.Context, request *kit.Request, id, idempotencyKey string) (string, error) {
	if request.Send != nil {
		return request.Send(ctx, c.Call, id)
	}
	method, path, _ := request.Trigger.Route(url.PathEscape(id)) // System.Check has made sure that it is one
	owner := c.Layout.Owner(request.Trigger)
	_, err := c.Call(ctx, owner,
		httpapi.Request{Method: method, Path: path, Body: request.Input, IdempotencyKey: idempotencyKey})
	if problem, answered := errors.AsType[*httpapi.Problem](err); answered && isFromRouter(problem) {
		err = httpapi.Refuse(http.StatusNotImplemented,
			"%s has no such route: call the request's Serve in its Routes, or give the request a Send", owner)
	}
	return id, err
}

func isFromRouter(problem *httpapi.Problem) bool {
	return (problem.Status == http.StatusNotFound || problem.Status == http.StatusMethodNotAllowed) &&
		strings.HasSuffix(problem.Detail, ": "+http.StatusText(problem.Status))
}

// isRefusal tells a rule's no, as to a cancel that comes too late, from a request that has not reached its rule.
func isRefusal(err error) bool {
	problem, answered := errors.AsType[*httpapi.Problem](err)
	if !answered {
		return false
	}
	switch problem.Status {
	case http.StatusPaymentRequired, http.StatusConflict, http.StatusGone, http.StatusPreconditionFailed,
		http.StatusUnprocessableEntity:
		return true
	case http.StatusNotFound:
		return !isFromRouter(problem)
	}
	return false
}

// Deck lists each scenario as often as its Weight says.
func Deck(scenarios []*kit.Scenario) (deck []*kit.Scenario) {
	for _, scenario := range scenarios {
		deck = append(deck, slices.Repeat([]*kit.Scenario{scenario}, max(scenario.Weight, 1))...)
	}
	return deck
}

// Prepare calls each scenario's Prepare, given the scenario of each of some runs.
func Prepare(ctx context.Context, call kit.Caller, runs int, scenarioOf func(run int) *kit.Scenario) error {
	counts := map[*kit.Scenario]int{}
	for i := range runs {
		if scenario := scenarioOf(i); scenario.Prepare != nil {
			counts[scenario]++
		}
	}
	for scenario, count := range counts {
		if err := scenario.Prepare(ctx, call, count); err != nil {
			return fmt.Errorf("preparing the scenario %s: %w", scenario.Name, err)
		}
	}
	return nil
}
