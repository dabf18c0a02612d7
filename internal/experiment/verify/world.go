// Package verify runs a saga's real rules in memory, in every sequence in which their messages can arrive.
//
// A world is each part's State, the set of messages that have been sent, and the calls to the gateway whose
// answers are not committed yet. There is no inbox: any sent message may arrive at any time, any number of times.
package verify

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json/v2"
	"fmt"
	"slices"

	"orderflow/internal/saga"
	"orderflow/services/fulfillment"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/service"
	"orderflow/shared/table"
	"orderflow/shared/work"
)

// Setup chooses what to run. Without names a safeguard to take away, or is empty.
type Setup struct {
	Saga     *saga.Saga
	Style    saga.Style
	Scenario saga.Scenario
	Without  string
}

// world is comparable, so that it can be a map's key. Its numbers are places in the Machine's tables.
type world struct {
	states parts
	// sent has a bit for each delivery that may arrive, and owed for each that a broker still has to make.
	sent, owed deliverySet
	// open holds the answered calls, as actions plus one, in descending order.
	open [8]uint16
}

type parts [8]uint16

type deliverySet [2]uint64

func (s deliverySet) has(i int) bool { return s[i/64]>>(i%64)&1 == 1 }
func (s deliverySet) with(other deliverySet) deliverySet {
	return deliverySet{s[0] | other[0], s[1] | other[1]}
}
func (s *deliverySet) set(i int)   { s[i/64] |= 1 << (i % 64) }
func (s *deliverySet) clear(i int) { s[i/64] &^= 1 << (i % 64) }

// action is a rule with its input: a delivery, the commit of a call's answer, or a request.
type action struct {
	name    string
	part    int
	order   int
	work    func() *work.Work
	outside *saga.Outside
	// These are a delivery's or a commit's. message is its bit in a deliverySet.
	message int
	handler service.Handler
	event   events.Event
	answer  work.Answer
}

// Machine holds what has been worked out so far. Each rule runs once for each State and input that it meets.
type Machine struct {
	Setup
	Topology  service.Topology
	Parts     []string
	Orders    []events.OrderID
	safeguard saga.Safeguard
	start     world
	opening   []told

	states     []*table.State // never changed
	stateIDs   map[string]uint16
	actions    []*action
	actionIDs  map[string]uint16
	deliveries []uint16 // by bit
	requests   []uint16
	effects    map[[2]uint16]*effect
	calls      map[[3]uint16]call
	verdicts   map[parts]*verdict
	// ledger is the gateway's State during a handler's call, and called says whether that reached the gateway.
	ledger *table.State
	called bool
}

// New returns the Machine of a Setup, with its orders placed.
func New(setup Setup) *Machine {
	m := &Machine{
		Setup:     setup,
		Parts:     setup.Saga.Parts(setup.Style),
		stateIDs:  map[string]uint16{},
		actionIDs: map[string]uint16{},
		effects:   map[[2]uint16]*effect{},
		calls:     map[[3]uint16]call{},
		verdicts:  map[parts]*verdict{},
	}
	model := setup.Saga.Model
	m.safeguard, _ = m.Saga.Safeguard(m.Without)
	m.Topology = m.Saga.Topology(m.Style, saga.DefaultNamespace, saga.Dependencies{Gateway: sandbox{m}})
	for i, part := range m.Parts {
		state := m.Saga.Tables(m.Style, part).New()
		state.SetClock(saga.Now)
		if shop, sells := state.Value.(*orders.Shop); sells {
			shop.Prices.Put(sku, orders.Price(m.Scenario.PriceCents))
		}
		if part == m.Saga.Stockroom {
			model.Shelves(state).Put(sku, fulfillment.Shelf{Available: m.Scenario.Stock})
		}
		m.start.states[i] = m.intern(state)
	}
	for n, token := range m.Scenario.Tokens {
		id := events.OrderID(fmt.Sprintf("00000000-0000-7000-8000-%012d", n+1))
		m.Orders = append(m.Orders, id)
		placement := orders.Placement{Request: saga.Request(token, sku), Timeout: saga.OrderTimeout}
		placement.OrderCreated, _ = placement.Request.Accept() // it is ours, and valid
		placement.OrderID = id
		placing := m.add(&action{name: fmt.Sprint("place:", n), order: n, part: slices.Index(m.Parts, saga.Front),
			work: func() *work.Work { return orders.Place.Work(placement) }})
		m.opening = append(m.opening, told{move{request, placing}, m.start})
		m.start = m.after(m.start, move{request, placing})

		for _, outside := range model.Requests {
			if len(m.Scenario.Tokens) == 1 || outside.Due && outside.Crowded || outside.Crowded && n == 0 {
				m.requests = append(m.requests, m.add(&action{
					name: fmt.Sprint(outside.Name, ":", n+1), order: n, part: slices.Index(m.Parts, outside.Part),
					outside: &outside, work: func() *work.Work { return outside.Trigger.Work(outside.Input(id)) },
				}))
			}
		}
	}
	return m
}

const sku = "book"

// intern returns the number of a State, which must not be changed afterwards.
func (m *Machine) intern(state *table.State) uint16 {
	key := state.Fingerprint()
	if _, known := m.stateIDs[key]; !known {
		m.stateIDs[key], m.states = uint16(len(m.states)), append(m.states, state)
	}
	return m.stateIDs[key]
}

func (m *Machine) add(a *action) uint16 {
	if _, known := m.actionIDs[a.name]; !known {
		m.actionIDs[a.name], m.actions = uint16(len(m.actions)), append(m.actions, a)
	}
	return m.actionIDs[a.name]
}

// send returns the deliveries of an event. Two events with the same type and data are one message.
func (m *Machine) send(event events.Event) (set deliverySet, err error) {
	data, _ := json.Marshal(event, events.Format)
	for _, svc := range m.Topology.Subscribers(event.Type()) {
		handler, _ := svc.HandlerFor(event.Type())
		input, invalid := handler.Decode(events.Received{Data: data})
		err = cmp.Or(err, invalid)
		id := m.add(&action{
			name: fmt.Sprintf("%s.%s:%.3x", svc.Name, handler.Name, sha256.Sum256(data)),
			part: slices.Index(m.Parts, svc.Name), order: slices.Index(m.Orders, events.OrderID(event.Subject())),
			message: len(m.deliveries), handler: handler, event: event,
			work: func() *work.Work { return handler.Work(input, nil) },
		})
		if m.actions[id].message == len(m.deliveries) {
			m.deliveries = append(m.deliveries, id)
		}
		set.set(m.actions[id].message)
	}
	return set, err
}

// effect is what an action does to one State.
type effect struct {
	state   uint16
	sends   deliverySet
	outcome service.Outcome
	// failure is the error that would make a dead letter, if there is one.
	failure string
}

func (m *Machine) effect(w world, id uint16) *effect {
	a := m.actions[id]
	key := [2]uint16{id, w.states[a.part]}
	if known := m.effects[key]; known != nil {
		return known
	}
	state, applied := m.states[key[1]].Clone(), a.work()
	err := m.apply(applied, state)
	e := &effect{state: m.intern(state), outcome: applied.Outcome}
	for _, event := range applied.Outcome.Emitted {
		sent, invalid := m.send(event)
		e.sends, err = e.sends.with(sent), cmp.Or(err, invalid)
	}
	if err = cmp.Or(err, applied.Outcome.Refusal); err != nil {
		e.failure = err.Error()
	}
	m.effects[key] = e
	return e
}

func (m *Machine) apply(w *work.Work, state *table.State) (err error) {
	run := func() { err = w.Apply(context.Background(), nil, state) }
	if m.safeguard.Around == nil {
		run()
	} else {
		m.safeguard.Around(state, w.Input, run)
	}
	return err
}
