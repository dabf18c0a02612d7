package verify

import (
	"context"
	"errors"
	"fmt"

	"orderflow/internal/gateway"
	"orderflow/internal/saga"
	"orderflow/services/billing"
	"orderflow/shared/events"
	"orderflow/shared/service"
	"orderflow/shared/work"
)

// call is what a delivery's call does to the gateway's ledger, and the action that commits its answer.
type call struct {
	needed, answered bool
	ledger, commit   uint16
	// failure is the error of a call that failed without reaching the gateway, as by using an undeclared key.
	failure string
}

// call runs the handler's own call, which may reach the sandbox's rules.
func (m *Machine) call(w world, id uint16) call {
	a, atGateway := m.actions[id], len(m.Parts)-1
	if a.handler.Call == nil {
		return call{}
	}
	key := [3]uint16{id, w.states[a.part], w.states[atGateway]}
	c, known := m.calls[key]
	if known {
		return c
	}
	input := a.work().Input.(events.Event)
	m.ledger, m.called = m.states[key[2]].Clone(), false
	answer, err := a.handler.CallOn(context.Background(), m.states[key[1]], input)
	if c.needed = m.called; c.needed {
		commit := *a
		said, _ := answer.(billing.Answer)
		commit.name, commit.answer = fmt.Sprintf("%s:%s", a.name, said.Status), answer
		commit.work = func() *work.Work { return a.handler.Work(input, answer) }
		c.answered, c.ledger, c.commit = err == nil, m.intern(m.ledger), m.add(&commit)
	} else if err != nil {
		c.failure = err.Error()
	}
	m.calls[key] = c
	return c
}

// sandbox is the gateway, on the Machine's ledger.
type sandbox struct{ *Machine }

func (s sandbox) do(ctx context.Context, op gateway.Operation, key string, c billing.Charge) (billing.Answer, error) {
	if s.safeguard.FreshKeys {
		account, _ := s.ledger.Value.(*gateway.Ledger).Accounts.Get(c.OrderID)
		key = fmt.Sprint(len(account.ChargeKeys))
	}
	s.called = true
	store := service.Store{Commit: func(_ context.Context, w *work.Work) error { return s.apply(w, s.ledger) }}
	reply, err := op.Do(ctx, store, gateway.Call{Charge: c, Key: key, Now: saga.Now})
	if reply.FailsWith != 0 || reply.Lost {
		err = errors.New("no answer")
	}
	return reply.Answer, err
}

func (s sandbox) Charge(ctx context.Context, key string, c billing.Charge) (billing.Answer, error) {
	return s.do(ctx, gateway.Charging, key, c)
}

func (s sandbox) Authorize(ctx context.Context, key string, c billing.Charge) (billing.Answer, error) {
	return s.do(ctx, gateway.Authorizing, key, c)
}

func (s sandbox) Capture(ctx context.Context, key string, id events.OrderID) (billing.Answer, error) {
	return s.do(ctx, gateway.Capturing, key, billing.Charge{OrderID: id})
}

func (s sandbox) Reverse(ctx context.Context, key string, id events.OrderID) (billing.Answer, error) {
	return s.do(ctx, gateway.Reversing, key, billing.Charge{OrderID: id})
}
