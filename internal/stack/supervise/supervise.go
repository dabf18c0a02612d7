// Package supervise keeps a child process running, and makes sure that it does not outlive us.
package supervise

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"orderflow/shared/reconnect"
)

const (
	startTimeout = 2 * time.Minute
	stopTimeout  = 15 * time.Second
	restartPause = 300 * time.Millisecond
	tailLines    = 12
)

// Spec describes a process.
type Spec struct {
	Name    string
	Command func() *exec.Cmd
	// Ready returns nil once the process can be used.
	Ready func(context.Context) error
	// StopSignal asks it to end. The default is SIGTERM.
	StopSignal syscall.Signal
	// AbortSignal ends it at once if the supervisor dies. The default is SIGKILL.
	AbortSignal syscall.Signal
	// Output gets each line that it prints.
	Output func(line string)
	// Died hears of each exit that Stop did not ask for.
	Died func(error)
}

// Process is a supervised Spec. Once started, it is restarted whenever it exits, until Stop.
type Process struct {
	Spec

	mu      sync.Mutex
	pid     int
	tail    []string
	stop    context.CancelFunc
	stopped chan struct{}
	exits   chan error
}

// Start runs the process if it is not running, and waits until it is ready. It fails if the process keeps exiting.
func (p *Process) Start(ctx context.Context) error {
	exits := p.Launch()
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	// A server that was killed can take a few tries, until its old children have let go.
	for failures := 0; failures < 8; {
		err := p.Ready(ctx)
		if err == nil && p.PID() != 0 {
			return nil
		}
		select {
		case <-exits:
			failures++
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return p.explain(fmt.Errorf("%s did not become ready: %w", p.Name, errors.Join(ctx.Err(), err)))
		}
	}
	return p.explain(fmt.Errorf("%s keeps exiting", p.Name))
}

// Launch is Start without the wait. The channel tells of exits.
func (p *Process) Launch() <-chan error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stop == nil {
		var running context.Context
		running, p.stop = context.WithCancel(context.Background())
		p.stopped, p.exits = make(chan struct{}), make(chan error, 1)
		go p.keepRunning(running, p.stopped, p.exits)
	}
	return p.exits
}

func (p *Process) explain(err error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return fmt.Errorf("%w. Its last words:\n  %s", err, strings.Join(p.tail, "\n  "))
}

func (p *Process) keepRunning(running context.Context, stopped chan<- struct{}, exits chan<- error) {
	defer close(stopped)
	for {
		err := p.runOnce(running)
		if running.Err() != nil {
			return
		}
		if p.Died != nil {
			p.Died(err)
		}
		select {
		case exits <- err:
		default:
		}
		if !reconnect.Pause(running, restartPause) {
			return
		}
	}
}

func (p *Process) runOnce(running context.Context) error {
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	cmd := p.Command()
	cmd.Stdout, cmd.Stderr = input, input
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true // so that Ctrl-C reaches only us, and we stop the parts in order
	err = errors.Join(cmd.Start(), input.Close())
	drained := make(chan struct{})
	go p.read(output, drained)
	if err != nil {
		p.record(err.Error())
		return err
	}
	pid := cmd.Process.Pid
	p.setPID(pid)
	dismiss, err := watch(pid, p.AbortSignal)
	if err != nil {
		signalGroup(pid, syscall.SIGKILL)
	}

	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	select {
	case err = <-exited:
	case <-running.Done():
		signalGroup(pid, syscall.SIGCONT)
		_ = cmd.Process.Signal(cmp.Or(p.StopSignal, syscall.SIGTERM)) // it may just have exited
		impatience := time.AfterFunc(stopTimeout, func() { signalGroup(pid, syscall.SIGKILL) })
		err = <-exited
		impatience.Stop()
	}
	p.setPID(0)
	signalGroup(pid, syscall.SIGKILL)
	dismiss()
	select { // its output ends when its last child does
	case <-drained:
	case <-time.After(2 * time.Second):
	}
	return err
}

func (p *Process) read(output *os.File, drained chan<- struct{}) {
	defer close(drained)
	defer output.Close()
	for lines := bufio.NewReader(output); ; {
		line, err := lines.ReadString('\n')
		line = strings.TrimRight(line, "\r\n")
		if line != "" {
			p.record(line)
		}
		if err != nil {
			return
		}
	}
}

func (p *Process) record(line string) {
	p.mu.Lock()
	p.tail = append(p.tail[max(0, len(p.tail)-tailLines+1):], line)
	p.mu.Unlock()
	if p.Output != nil {
		p.Output(line)
	}
}

// Stop ends the process, gracefully if it can, and leaves it down.
func (p *Process) Stop() {
	p.mu.Lock()
	stop, stopped := p.stop, p.stopped
	p.mu.Unlock()
	if stop == nil {
		return
	}
	stop()
	<-stopped
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped == stopped {
		p.stop = nil
	}
}

// Signal sends a signal to the process and its children, if it is running.
func (p *Process) Signal(signal syscall.Signal) {
	if pid := p.PID(); pid != 0 {
		signalGroup(pid, signal)
	}
}

// Kill sends SIGKILL and waits until the process is gone. It is then restarted.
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

func (p *Process) setPID(pid int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pid = pid
}

func signalGroup(pid int, signal syscall.Signal) { _ = syscall.Kill(-pid, signal) } // it may be gone already
