package verify

import (
	"context"
	"crypto/sha256"
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"time"

	"github.com/ThreeDotsLabs/watermill/message/router/middleware"

	"orderflow/internal/memory"
	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/service"
	"orderflow/shared/work"
)

// trouble is a step's error.
type trouble struct {
	error
	// final says that no retry can help, so that the message would become a dead letter.
	final bool
}

func troubleOf(err error, mayPass bool) *trouble {
	if err == nil {
		return nil
	}
	if panicked, ok := errors.AsType[middleware.RecoveredPanicError](err); ok {
		return &trouble{fmt.Errorf("it panics: %v", panicked.V), true}
	}
	return &trouble{err, !mayPass || failure.KindOf(err) == failure.Permanent}
}

// effect is what an action's rule does to one state of its tables.
type effect struct {
	state   stateID
	sends   []actionID
	outcome service.Outcome
	trouble *trouble
}

// effect takes a request, an answer, or a delivery whose handler makes no call.
func (m *Machine) effect(w *world, id actionID) *effect {
	a := m.actions[id]
	key := uint64(id)<<32 | uint64(w.tables[a.place])
	if known := m.effects[key]; known != nil {
		return known
	}
	e := &effect{state: w.tables[a.place]}
	m.effects[key], m.size = e, m.size+300
	m.load(w)
	applied, err := m.work(a)
	if err == nil {
		err = m.memory.Apply(a.service, applied)
		e.outcome = applied.Outcome
	}
	for _, event := range e.outcome.Emitted {
		if err == nil {
			var deliveries []actionID
			deliveries, err = m.deliveriesOf(a.service, event)
			e.sends = append(e.sends, deliveries...)
		}
	}
	if e.trouble = troubleOf(err, errors.Is(err, e.outcome.Refusal)); err == nil {
		e.state = m.intern(m.memory.States[a.place])
	}
	return e
}

func (m *Machine) work(a *action) (*work.Work, error) {
	switch {
	case a.request != nil:
		return a.request.Trigger.Work(a.request.Input), nil
	case a.prepared != nil:
		return new(*a.prepared), nil
	}
	return m.memory.Prepare(context.Background(), a.service, a.handler, a.body)
}

// answered is what a delivery's call does, given its service's rows and those of the fakes.
type answered struct {
	// fakes names those that it reached, and tables has the states of all fakes afterwards.
	fakes  []string
	tables []stateID
	// answer is the action that commits what it returned, unless it ran into trouble.
	answer  actionID
	trouble *trouble
	// request is the arrival of the first request that it sends, if it reaches any fake.
	request actionID
}

const callTimeout = 10 * time.Second

// call runs the handler's own call, through the fakes' own routes. For an arrival it sends only that request.
func (m *Machine) call(w *world, id actionID) *answered {
	a := m.actions[id]
	m.key = pack(pack(m.key[:0], []uint32{uint32(id), uint32(w.tables[a.place])}), w.tables[m.firstFake:])
	if known := m.calls[string(m.key)]; known != nil {
		return known
	}
	c := &answered{}
	m.calls[string(m.key)], m.size = c, m.size+200
	m.load(w)
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	var prepared *work.Work
	var err error
	if a.late != nil {
		m.memory.Resend(ctx, a.late)
	} else {
		prepared, err = m.memory.Prepare(ctx, a.service, a.handler, a.body)
	}
	for _, state := range m.memory.States[m.firstFake:] {
		c.tables = append(c.tables, m.intern(state))
	}
	calls := m.memory.Calls()
	if c.fakes = calls.Fakes; c.fakes != nil && a.late == nil {
		c.request = m.arrivalOf(a, calls.First)
	}
	switch mistake := calls.Mistake; {
	case mistake != nil:
		c.trouble = troubleOf(mistake, false)
	case ctx.Err() != nil:
		c.trouble = troubleOf(fmt.Errorf("the call of %s did not return within %s. In memory nothing else happens "+
			"during a call, so it must not wait for anything", a.handler.Name, callTimeout), false)
	case err != nil:
		c.trouble = troubleOf(err, true)
	case a.late == nil:
		c.answer = m.answerOf(a, prepared, c.fakes)
	}
	return c
}

func (m *Machine) arrivalOf(delivery *action, request *memory.Request) actionID {
	for _, id := range delivery.arrivals {
		if reflect.DeepEqual(m.actions[id].late, request) {
			return id
		}
	}
	arrival := *delivery
	arrival.late = request
	arrival.name = fmt.Sprintf("%s:%.2x", delivery.name, sha256.Sum256(fmt.Append(nil, *request)))
	delivery.arrivals = append(delivery.arrivals, m.add(&arrival))
	return delivery.arrivals[len(delivery.arrivals)-1]
}

// address is how a pointer is printed, which differs from run to run.
var address = regexp.MustCompile(`\(0x[0-9a-f]+\)`)

// answerOf tells answers apart by all their fields, unexported ones too.
func (m *Machine) answerOf(delivery *action, prepared *work.Work, fakes []string) actionID {
	for _, id := range delivery.answers {
		if known := m.actions[id]; slices.Equal(known.fakes, fakes) &&
			reflect.DeepEqual(known.prepared.Answer, prepared.Answer) {
			return id
		}
	}
	answer := *delivery
	answer.prepared, answer.fakes = prepared, fakes
	fields := address.ReplaceAllString(fmt.Sprintf("%#v", prepared.Answer), "") // JSON lacks the unexported ones
	digest := sha256.Sum256(fmt.Append(nil, fakes, answer.said(), fields))
	answer.name = fmt.Sprintf("%s:%.2x", delivery.name, digest)
	delivery.answers = append(delivery.answers, m.add(&answer))
	return delivery.answers[len(delivery.answers)-1]
}

// said is an answer as text.
func (a *action) said() string {
	text, err := json.Marshal(a.prepared.Answer, events.Format)
	if err != nil || string(text) == "{}" { // JSON cannot show it
		return fmt.Sprintf("%+v", a.prepared.Answer)
	}
	return string(text)
}
