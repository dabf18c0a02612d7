package supervise

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"syscall"
	"time"
)

const (
	stopTimeout = 15 * time.Second
	tailLines   = 12
)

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
	if p.Fatal != nil && p.Fatal(line) {
		p.Signal(syscall.SIGKILL)
	}
}

func (p *Process) setPID(pid int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pid = pid
}

func signalGroup(pid int, signal syscall.Signal) { _ = syscall.Kill(-pid, signal) } // it may be gone already
