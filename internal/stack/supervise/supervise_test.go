package supervise

import (
	"context"
	"errors"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheLastRequestWins(t *testing.T) {
	var ready atomic.Bool
	p := &Process{
		Command: func() *exec.Cmd { // it takes a moment to stop
			ready.Store(false)
			return exec.Command("sh", "-c",
				`trap 'sleep 0.3; exit' TERM; sleep 0.2; echo up; while :; do sleep 0.05; done`)
		},
		Output: func(string) { ready.Store(true) },
		Ready: func(context.Context, int) error {
			if !ready.Load() {
				return errors.New("not yet")
			}
			return nil
		}}
	defer p.Stop()
	require.NoError(t, p.Start(t.Context()))
	first := p.PID()

	p.Halt()
	require.Equal(t, Stopping, p.State())
	require.NoError(t, p.Start(t.Context()))
	require.NotContains(t, []int{0, first}, p.PID())

	p.Stop()
	p.Launch()
	p.Stop()
	require.ErrorIs(t, p.Await(t.Context()), ErrOverruled)
	require.Never(t, func() bool { return p.State() != Stopped }, 2*restartPause, 20*time.Millisecond)
}
