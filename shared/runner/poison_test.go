//go:build all

package runner_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/stretchr/testify/require"

	"orderflow/internal/stack/supervise"
	"orderflow/internal/testbed"
	"orderflow/shared/broker"
	"orderflow/shared/httpapi"
	"orderflow/shared/pgtransport"
	"orderflow/shared/poison"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

// mortalVariable makes the test binary a receiver that can die. It holds the exchange and two URLs.
const mortalVariable = "RUNNER_TEST_MORTAL"

func overflow(depth int) int {
	if depth < 0 { // never, but the linters refuse a recursion with no end
		panic(depth)
	}
	return overflow(depth+1) + 1
}

func runMortal() {
	debug.SetMaxStack(1 << 20)
	settings := strings.Fields(os.Getenv(mortalVariable))
	svc := service.Service{Name: "receiver", Handlers: []service.Handler{
		service.On("count", func(ctx context.Context, tx *service.Tx, e ping) error {
			if e.Name == "fatal" {
				overflow(0)
			}
			fmt.Println("handling")
			// The test can hold the table's lock. The pause keeps these in progress while the fatal one kills.
			_, err := tx.ExecContext(ctx, `INSERT INTO effects (name) SELECT $1 FROM pg_sleep(0.05)`, e.Name)
			return err
		}),
	}}
	topology := service.Topology{Exchange: settings[0], Services: []service.Service{svc}}
	var transport runner.Transport
	var err error
	if settings[2] == "none" {
		transport, err = pgtransport.New(svc.Name, map[string]string{svc.Name: settings[1]}, topology)
	} else {
		transport, err = broker.New(settings[2:], topology)
	}
	if err == nil {
		err = runner.Run(context.Background(), svc, runner.Config{
			HTTP: httpapi.Config{Listen: "127.0.0.1:0"}, DatabaseURL: settings[1],
			Topology: topology, Transport: transport,
		})
	}
	fmt.Println(err)
	os.Exit(1)
}

// mortal restarts the receiver whenever it dies, and counts the messages that it begins to handle.
type mortal struct {
	*supervise.Process
	deaths, begun atomic.Int64
}

func (p *pair) launchMortal(amqpURL string) *mortal {
	m := &mortal{}
	m.Process = &supervise.Process{Spec: supervise.Spec{
		Command: func() *exec.Cmd {
			cmd := exec.Command(os.Args[0])
			cmd.Env = append(os.Environ(), mortalVariable+"="+p.topology.Exchange+" "+p.urls[1]+" "+amqpURL)
			return cmd
		},
		Died: func(error) { m.deaths.Add(1) },
		Output: func(line string) {
			if line == "handling" {
				m.begun.Add(1)
			}
		},
	}}
	p.Cleanup(m.Stop)
	m.Launch()
	return m
}

func (p *pair) awaitOnlyTheCulpritDead(receiver *mortal, innocent int) {
	testbed.Until(p, p.receiver, `SELECT count(dead_at) > 0 FROM outbox`)
	p.awaitEffects(innocent)
	require.Equal(p, 1, p.count(p.receiver, `outbox`))
	require.Equal(p, 1, p.count(p.receiver, `outbox WHERE aggregate = 'fatal' AND last_error ~ 'the process died'`))
	require.LessOrEqual(p, receiver.deaths.Load(), int64(6))
}

// The tests start their own binary as the process to be killed.
func init() {
	if os.Getenv(mortalVariable) != "" {
		runMortal()
	}
}

func TestMessageThatKillsTheProcessBecomesADeadLetter(t *testing.T) {
	p := newPair(t, nil)
	p.startReceiver()() // only to declare the queue, in which the messages then wait
	p.publish(envelope("fatal", "fatal"), nil)
	for i := range 50 {
		p.publish(envelope(fmt.Sprint(i), "good"), nil)
	}
	p.awaitOnlyTheCulpritDead(p.launchMortal(p.amqpURL), 50)
}

func TestMessageThatKillsTheProcessIsFoundWithNoBrokerToo(t *testing.T) {
	p := newPair(t, nil)
	receiver := p.launchMortal("none")
	testbed.Until(t, p.receiver, `SELECT count(*) = 0 FROM deliveries`)
	testbed.Exec(t, p.receiver, `
		INSERT INTO deliveries (queue, event_id, subject, body) VALUES ($1, '', '', $2), ($1, '', '', $3)`,
		p.queue(), envelope("fatal", "fatal"), envelope("1", "good"))
	testbed.Eventually(t, "it is a dead letter", func() bool { // the leases of a dead process need not be waited out
		if receiver.PID() == 0 {
			testbed.Exec(t, p.receiver, `UPDATE deliveries SET leased_until = now()`)
		}
		return p.count(p.receiver, `outbox`) > 0
	})
	p.awaitOnlyTheCulpritDead(receiver, 1)
}

func TestRepeatedKillsCostInnocentMessagesNothing(t *testing.T) {
	p := newPair(t, nil)
	p.startReceiver()()
	holding, err := p.receiver.Begin()
	require.NoError(t, err)
	testbed.Exec(t, holding, `LOCK effects`)
	for i := range 20 {
		p.publish(envelope(fmt.Sprint(i), "good"), nil)
	}
	receiver := p.launchMortal(p.amqpURL)
	for range 8 {
		testbed.Eventually(t, "a message is in progress", func() bool { return receiver.begun.Load() > 0 })
		deaths := receiver.deaths.Load()
		receiver.Kill()
		testbed.Eventually(t, "its output has ended", func() bool { return receiver.deaths.Load() > deaths })
		receiver.begun.Store(0)
	}
	require.NoError(t, holding.Rollback())
	p.awaitEffects(20)
	require.Zero(t, p.count(p.receiver, `outbox WHERE attempts > 0`))
}

func TestShutdownDuringASlowMessageIsNoCrash(t *testing.T) {
	t.Parallel()
	_, db := testbed.Database(t, poison.Schema)
	running, shutDown := context.WithCancel(t.Context())
	_, err := poison.Middleware(running, db)(func(*message.Message) ([]*message.Message, error) {
		require.Equal(t, 1, testbed.Value[int](t, db, `SELECT crashes FROM poison_suspects`))
		shutDown()
		testbed.Until(t, db, `SELECT crashes = 0 FROM poison_suspects`)
		return nil, nil
	})(message.NewMessage("", []byte("slow")))
	require.NoError(t, err)
}
