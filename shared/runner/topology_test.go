package runner_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/internal/testbed"
	"orderflow/shared/httpapi"
	"orderflow/shared/outbox"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

type pong struct{ ping }

func (pong) Type() string { return "pong" }

func TestHandlerMovesToAnotherService(t *testing.T) {
	p := newPair(t, nil)
	p.startReceiver()()
	p.publish(envelope("in flight", "a"), nil)
	testbed.Eventually(t, "it is queued", func() bool { return p.queueState().Messages == 1 })

	services := p.topology.Services
	services[0].Handlers = services[1].Handlers
	services[1].Handlers = []service.Handler{
		service.On("other", func(context.Context, *service.Tx, pong) error { return nil }),
	}
	p.startReceiver()
	store := p.startSender()
	testbed.Until(t, p.receiver, `SELECT count(dead_at) = 1 FROM outbox`)
	p.emit(store, ping{Name: "new"})
	testbed.Until(t, p.sender, `SELECT count(*) = 1 FROM effects`)

	_, err := outbox.Replay(t.Context(), p.receiver, 0)
	require.NoError(t, err)
	testbed.Until(t, p.sender, `SELECT count(*) = 2 FROM effects`)
	require.Equal(t, 1, p.count(p.receiver, `outbox`), "the old binding is gone")
	require.Zero(t, p.count(p.receiver, `outbox WHERE dead_at IS NOT NULL`))
}

func TestQueueWithOtherArgumentsHoldsUpOnlyItsOwnMessages(t *testing.T) {
	p := newPair(t, nil)
	p.topology.Services[0].Handlers = p.topology.Services[1].Handlers
	_, err := p.channel.QueueDeclare(p.queue(), true, false, false, false, nil)
	require.NoError(t, err)
	p.listen = testbed.Address(t)
	p.run(1, runner.RoleAll)
	receiver := "http://" + p.listen
	p.listen = "127.0.0.1:0"
	p.emit(p.startSender(), ping{Name: "a"})
	testbed.Until(t, p.sender, `SELECT count(*) = 1 FROM effects`)
	testbed.Until(t, p.sender, `SELECT failures > 0 AND attempts = 0 AND last_error ~ $1 FROM outbox`, p.queue())
	state, err := runner.Probe(t.Context(), httpapi.Client{URL: receiver})
	require.Error(t, err)
	require.Contains(t, state.Trouble, "delete_queue "+p.queue())

	_, err = p.channel.QueueDelete(p.queue(), false, false, false)
	require.NoError(t, err)
	p.awaitEffects(1)
	require.Equal(t, 1, p.count(p.sender, `effects`))
}
