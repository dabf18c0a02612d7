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
)

// call is what a delivery's call does to the gateway's ledger, and the action that commits its answer.
type call struct {
	needed, answered bool
	ledger, commit   uint16
}

// call runs the handler's own question and its own call, which reaches the sandbox's rules.
func (m *Machine) call(w world, id uint16) call {
	a, atGateway := m.actions[id], len(m.Parts)-1
	if a.handler.Rules.Call == nil {
		return call{}
	}
	key := [3]uint16{id, w.states[a.part], w.states[atGateway]}
	c, known := m.calls[key]
	if known {
		return c
	}
	input := a.work().Input.(events.Event)
	if c.needed = a.handler.Rules.NeedsCall(m.state(a.part, key[1]), input); c.needed {
		m.ledger = m.state(atGateway, key[2])
		answer, err := a.handler.Rules.Call(context.Background(), input)
		commit := *a
		commit.name, commit.answer = fmt.Sprintf("%s:%s", a.name, answer.(billing.Answer).Status), answer
		commit.work = func() *service.Work { return a.handler.Work(input, answer) }
		c.answered, c.ledger, c.commit = err == nil, m.intern(m.ledger), m.add(&commit)
	}
	m.calls[key] = c
	return c
}

// sandbox is the gateway, on the Machine's ledger.
type sandbox struct{ *Machine }

func (s sandbox) Commit(_ context.Context, work *service.Work) error { return s.apply(work, s.ledger) }

func (s sandbox) do(ctx context.Context, op gateway.Operation, key string, c billing.Charge) (billing.Answer, error) {
	if s.safeguard.FreshKeys {
		account, _ := s.ledger.(*gateway.Ledger).Accounts.Get(c.OrderID)
		key = fmt.Sprint(len(account.ChargeKeys))
	}
	reply, err := op.Do(ctx, s, gateway.Call{Charge: c, Key: key, Now: saga.Now})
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
