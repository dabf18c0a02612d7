// Package supervise keeps a child process running, and makes sure that it does not outlive us.
package supervise

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"orderflow/shared/reconnect"
)

const (
	startTimeout = 2 * time.Minute
	restartPause = 300 * time.Millisecond
	// A server that was killed can take a few tries, until its old children have let go.
	maxFailedStarts = 8
)

// Spec describes a process.
type Spec struct {
	Name    string
	Command func() *exec.Cmd
	// Ready returns nil once the process with this id can be used.
	Ready func(ctx context.Context, pid int) error
	// StopSignal asks it to end. The default is SIGTERM.
	StopSignal syscall.Signal
	// AbortSignal ends it at once if the supervisor dies. The default is SIGKILL.
	AbortSignal syscall.Signal
	// Output gets each line that it prints.
	Output func(line string)
	// Fatal, if set, recognises a line after which the process lives on, but is of no use. It is then restarted.
	Fatal func(line string) bool
	// Died hears of each exit that Stop did not ask for.
	Died func(error)
}

// State is where a process stands between what was last asked of it, and what it is doing.
type State string

// The states. Starting includes the wait for an earlier run to end. A Running process need not be ready.
const (
	Stopped  State = "stopped"
	Starting State = "starting"
	Running  State = "running"
	Stopping State = "stopping"
)

// ErrOverruled is the error of a Start that a later Stop has overruled.
var ErrOverruled = errors.New("it was stopped before it was ready")

// Process is a supervised Spec. Of Start and Stop the last request wins. While that is Start, the process
// is restarted whenever it exits.
type Process struct {
	Spec

	mu sync.Mutex
	// wanted is the last request, and supervised says that keepRunning has not returned.
	wanted, supervised bool
	// run is the present run's context, and endRun ends it.
	run    context.Context
	endRun context.CancelFunc
	pid    int
	deaths int
	tail   []string
}

// State returns where the process stands.
func (p *Process) State() State {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case !p.supervised:
		return Stopped
	case !p.wanted:
		return Stopping
	case p.pid == 0 || p.run.Err() != nil:
		return Starting
	}
	return Running
}

// Launch is Start without the wait.
func (p *Process) Launch() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.wanted, p.deaths = true, 0
	if !p.supervised {
		p.supervised = true
		p.run, p.endRun = context.WithCancel(context.Background())
		go p.keepRunning(p.run)
	}
}

// Start runs the process if it is not running, and waits until it is ready.
func (p *Process) Start(ctx context.Context) error {
	p.Launch()
	return p.Await(ctx)
}

// Await waits until a launched process is ready. It fails if the process keeps exiting, or is stopped.
func (p *Process) Await(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		var err error
		switch p.State() {
		case Stopped, Stopping:
			return fmt.Errorf("%s: %w", p.Name, ErrOverruled)
		case Running:
			if err = p.Ready(ctx, p.PID()); err == nil {
				return nil
			}
		}
		p.mu.Lock()
		deaths, lastWords := p.deaths, strings.Join(p.tail, "\n  ")
		p.mu.Unlock()
		if deaths >= maxFailedStarts {
			return fmt.Errorf("%s keeps exiting. Its last words:\n  %s", p.Name, lastWords)
		}
		if !reconnect.Pause(ctx, 50*time.Millisecond) {
			return fmt.Errorf("%s did not become ready: %w. Its last words:\n  %s",
				p.Name, errors.Join(ctx.Err(), err), lastWords)
		}
	}
}

func (p *Process) keepRunning(run context.Context) {
	for run != nil {
		err := p.runOnce(run)
		died := run.Err() == nil
		if died && p.Died != nil {
			p.Died(err)
		}
		reconnect.Pause(run, restartPause)
		run = p.nextRun(died)
	}
}

// nextRun returns nil if the process is no longer wanted.
func (p *Process) nextRun(died bool) context.Context {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endRun()
	if died {
		p.deaths++
	}
	if p.supervised = p.wanted; !p.wanted {
		return nil
	}
	p.run, p.endRun = context.WithCancel(context.Background())
	return p.run
}

// Halt is Stop without the wait.
func (p *Process) Halt() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.wanted = false
	if p.supervised {
		p.endRun()
	}
}

// Stop ends the process, gracefully if it can. It returns once it is down, or a later Start has overruled this.
func (p *Process) Stop() {
	p.Halt()
	p.AwaitStop()
}

// AwaitStop is the wait that follows Halt.
func (p *Process) AwaitStop() {
	for p.State() == Stopping {
		time.Sleep(5 * time.Millisecond)
	}
}

// Signal sends a signal to the process and its children, if it is running.
func (p *Process) Signal(signal syscall.Signal) {
	if pid := p.PID(); pid != 0 {
		signalGroup(pid, signal)
	}
}

// Kill sends SIGKILL and waits until the process is gone. It is then restarted, unless it was stopping.
func (p *Process) Kill() {
	pid := p.PID()
	p.Signal(syscall.SIGKILL)
	for pid != 0 && p.PID() == pid {
		time.Sleep(time.Millisecond)
	}
}

// PID is 0 while the process is not running.
func (p *Process) PID() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pid
}
