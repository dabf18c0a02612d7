// Package verify runs a System's real rules in memory, in every sequence in which their messages and requests can
// arrive.
//
// A world is the rows of every service and fake, the messages that are under way, the answers of outside calls that
// are not committed yet, and the requests that have been made. A move leads from one world to the next.
package verify

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"orderflow/internal/memory"
	"orderflow/kit"
	"orderflow/shared/events"
	"orderflow/shared/service"
	"orderflow/shared/table"
	"orderflow/shared/work"
)

// Setup chooses what to run.
type Setup struct {
	System   *kit.System
	Style    kit.Style
	Scenario *kit.Scenario
	// Without is a safeguard to take away, or nil.
	Without *kit.Safeguard
}

// action is a request, the delivery of an event to one service, or a late part of that delivery's call: the commit of
// its answer, or the arrival of its request.
type action struct {
	name, service string
	// subject is the id of what it is about, and place where in a world its rule's tables are.
	subject string
	place   int

	request *kit.Request

	// These are a delivery's, and also its answers'.
	delivery actionID
	handler  service.Handler
	event    events.Event
	body     []byte
	// answers and arrivals are those that its call has been seen to have.
	answers, arrivals []actionID
	sender            string
	matters           bool
	// twin is the delivery of a later event with the same data, once there has been one.
	twin *actionID

	// prepared is an answer's work, and fakes are those that gave the answer.
	prepared *work.Work
	fakes    []string
	// late is the request of an arrival.
	late *memory.Request
}

// Machine holds what has been worked out so far. Each rule runs once for each state and input that it meets.
type Machine struct {
	Setup
	kit.Layout
	// Subjects are the scenario's.
	Subjects []string

	memory *memory.System
	// firstFake is where in a world the fakes' tables begin.
	firstFake int
	empty     world

	states     []*table.State // never changed
	stateIDs   map[string]stateID
	actions    []*action
	deliveries map[string]actionID
	requests   []actionID
	effects    map[uint64]*effect
	calls      map[string]*answered
	verdicts   map[string]*verdict
	// size is roughly the bytes that all this takes.
	size int
	key  []byte
}

// ErrPlainRequest is why a scenario cannot be run in memory.
var ErrPlainRequest = errors.New("runs plain SQL")

// New returns the Machine of a Setup.
func New(setup Setup) (*Machine, error) {
	m := &Machine{
		Setup: setup, memory: memory.New(setup.System, setup.Style),
		stateIDs: map[string]stateID{}, deliveries: map[string]actionID{}, effects: map[uint64]*effect{},
		calls: map[string]*answered{}, verdicts: map[string]*verdict{},
	}
	m.Layout = m.memory.Layout
	if err := m.memory.Seed(m.System.Given, m.Scenario.Given); err != nil {
		return nil, err
	}
	if m.Without != nil {
		m.memory.Around = m.Without.Around
	}
	for i, state := range m.memory.States {
		m.empty.tables = append(m.empty.tables, m.intern(state))
		if !m.IsFake(m.Tables[i].Service) {
			m.firstFake = i + 1
		}
	}
	run := m.Scenario.Plan(kit.NumberedIDs())
	m.Subjects = run.Subjects
	for _, request := range run.Requests {
		if err := m.addRequest(request); err != nil {
			return nil, fmt.Errorf("the request %q of the scenario %s %w", request.Trigger.Name, m.Scenario.Name, err)
		}
	}
	return m, nil
}

func (m *Machine) addRequest(request *kit.Request) error {
	rule, owner, subject := request.Trigger.Work(nil).Rule, m.Owner(request.Trigger), request.Input.Subject()
	switch {
	case rule == nil:
		return ErrPlainRequest
	case owner == "":
		return errors.New("is not among the Triggers of any service")
	}
	name := fmt.Sprint(inLink(request.Name), ":", slices.Index(m.Subjects, subject)+1)
	if slices.ContainsFunc(m.actions, func(earlier *action) bool { return earlier.name == name }) {
		name += fmt.Sprint(".", len(m.requests))
	}
	m.requests = append(m.requests, m.add(&action{
		name: name, service: owner, subject: subject, place: m.memory.Place(owner, rule), request: request,
	}))
	return nil
}

var notInLink = regexp.MustCompile(`[^\pL\pN_.-]+`)

func inLink(name string) string { return notInLink.ReplaceAllString(name, "-") }

// intern returns the number of a State, which must not be changed afterwards.
func (m *Machine) intern(state *table.State) stateID {
	key := state.Fingerprint()
	id, known := m.stateIDs[key]
	if !known {
		id = stateID(len(m.states))
		m.stateIDs[key], m.states = id, append(m.states, state)
		m.size += 2000 + 4*len(key)
	}
	return id
}

func (m *Machine) add(a *action) actionID {
	m.actions = append(m.actions, a)
	m.size += 1000 + len(a.body)
	return actionID(len(m.actions) - 1)
}

// deliveriesOf returns an event's deliveries. Events with the same sender, type and data share theirs.
func (m *Machine) deliveriesOf(sender string, event events.Event) (all []actionID, _ error) {
	unnamed, err := memory.Encode("", sender, event)
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(unnamed)
	for _, svc := range m.Subscribers(event.Type()) {
		key := svc.Name + " " + string(digest[:])
		if _, known := m.deliveries[key]; !known {
			handler, _ := svc.HandlerFor(event.Type())
			a := &action{
				name:    fmt.Sprintf("%s.%s:%.3x", svc.Name, inLink(handler.Name), digest),
				service: svc.Name, subject: event.Subject(), handler: handler, event: event,
				sender: sender,
			}
			if handler.Rule != nil {
				a.place = m.memory.Place(svc.Name, handler.Rule)
			}
			a.matters = m.matters(svc.Name, handler, map[step]bool{})
			m.deliveries[key] = m.addDelivery(a, string(digest[:]))
		}
		all = append(all, m.deliveries[key])
	}
	return all, nil
}

// addDelivery derives the event's id from seed, so that every run has the same.
func (m *Machine) addDelivery(a *action, seed string) actionID {
	a.body, _ = memory.Encode(events.DerivedID(seed), a.sender, a.event) // deliveriesOf has encoded it before
	a.delivery = actionID(len(m.actions))
	return m.add(a)
}

// twinOf returns the delivery of one more event with the same data. It has an id and answers of its own.
func (m *Machine) twinOf(id actionID) actionID {
	a := m.actions[id]
	if a.twin == nil {
		twin := *a
		twin.name, twin.answers, twin.arrivals = a.name+"-again", nil, nil
		a.twin = new(m.addDelivery(&twin, string(a.body)))
	}
	return *a.twin
}

// load gives the system in memory the rows of a world.
func (m *Machine) load(w *world) {
	for i, id := range w.tables {
		m.memory.States[i] = m.states[id]
	}
}
