// Package stack runs a whole system on this machine, out of one folder.
package stack

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"orderflow/internal/inspect/client"
	"orderflow/internal/serve"
	"orderflow/internal/stack/manifest"
	"orderflow/internal/stack/servers"
	"orderflow/internal/stack/supervise"
	"orderflow/kit"
)

// Options describe a stack. With only System set, it is a throw-away one of the first style, on free ports.
type Options struct {
	System *kit.System
	// Flags are passed to the services as if they had been given for System.Flags. With none they keep their defaults.
	Flags any
	// Dir holds the data. If it is empty, a temporary folder is made and removed.
	Dir    string
	Styles []kit.Style
	// Port is the console's; the services follow it. With 0 all are free ports.
	Port     int
	Replicas int
	// PostgresURL, Settings.AMQPURL and Settings.TemporalAddress name servers to use instead of private ones.
	PostgresURL string
	Settings    serve.Settings
	// PostgresSettings are passed to a private server, each as name=value.
	PostgresSettings []string
	Console          bool
	// Log gets the merged log of the event flow.
	Log io.Writer
	// Executable is the binary that has the System. The default is this process's.
	Executable string
	// Environment is added to that of the services.
	Environment []string
	// Stopped names services that stay down until they are started by a fault.
	Stopped []string
}

// Stack is a running system.
type Stack struct {
	Options
	Manifest manifest.Manifest
	// RabbitMQ is nil unless the broker is private.
	RabbitMQ *servers.RabbitMQ
	Ports    *servers.Ports

	servers, services []*Part
	password          string
	log               *mergedLog
	closeControl      func()
	cleanups          []func()
}

// Part is one supervised process. Style is empty for a server that the styles share.
type Part struct {
	*supervise.Process
	Style kit.Style
}

// Start brings a stack up, and returns once every part is ready.
func Start(ctx context.Context, options Options) (*Stack, error) {
	s := &Stack{Options: options}
	s.log = &mergedLog{out: cmp.Or(options.Log, io.Discard), showStyle: len(options.Styles) > 1}
	if err := s.start(ctx); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// With runs a stack for the time of use.
func With(ctx context.Context, options Options, use func(*Stack, *client.Stack) error) error {
	s, err := Start(ctx, options)
	if err != nil {
		return err
	}
	defer s.Stop()
	reach, err := s.Connect()
	if err != nil {
		return err
	}
	defer reach.Close()
	return use(s, reach)
}

func (s *Stack) start(ctx context.Context) (err error) {
	s.Replicas, s.Settings.Namespace = max(s.Replicas, 1), cmp.Or(s.Settings.Namespace, s.System.DefaultNamespace())
	s.Styles = slices.Compact(slices.Sorted(slices.Values(s.Styles)))
	if len(s.Styles) == 0 {
		s.Styles = s.System.AllStyles()[:1]
	}
	if s.Executable == "" {
		if s.Executable, err = os.Executable(); err != nil {
			return err
		}
	}
	disposable := s.Dir == ""
	if err := s.claimFolder(); err != nil {
		return err
	}
	if s.Ports, err = servers.ReservePorts(); err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, func() { _ = s.Ports.Close() })
	if err := s.checkPorts(); err != nil {
		return err
	}
	if err := s.startServers(ctx, disposable); err != nil {
		return err
	}
	if err := s.planServices(); err != nil {
		return err
	}
	s.serveControl()
	s.cleanups = append(s.cleanups, func() { _, _ = os.Remove(manifest.Path(s.Dir)), os.RemoveAll(s.consoleDir()) })
	if err := errors.Join(os.MkdirAll(s.consoleDir(), 0o700), s.Manifest.Write(s.consoleDir())); err != nil {
		return err
	}
	staysDown := func(p *Part) bool { return slices.Contains(s.Stopped, p.Name) }
	starting := slices.DeleteFunc(slices.Clone(s.services), staysDown)
	for _, part := range starting {
		part.Launch()
	}
	if err := awaitParts(ctx, starting); err != nil {
		return err
	}
	if err := s.followTransport(ctx); err != nil {
		return err
	}
	return s.Manifest.Write(s.Dir) // last, so that whoever finds it can use every part
}

func awaitParts(ctx context.Context, parts []*Part) error {
	starting, ctx := errgroup.WithContext(ctx)
	for _, part := range parts {
		starting.Go(func() error { return part.Await(ctx) })
	}
	return starting.Wait()
}

func stopParts(parts []*Part) {
	for _, part := range parts {
		part.Halt()
	}
	for _, part := range parts {
		part.AwaitStop()
	}
}

// Connect returns a handle on the stack, which the caller must close.
func (s *Stack) Connect() (*client.Stack, error) { return client.Connect(s.Manifest, s.System) }

// Stop ends the services, then the servers.
func (s *Stack) Stop() {
	s.log.stopping.Store(true)
	if s.closeControl != nil {
		s.closeControl() // first, so that no fault starts a part again
	}
	stopParts(s.services)
	stopParts(s.servers)
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	s.cleanups = nil
}

// Parts returns the processes with a name, or all if it is empty, in one style or, if that is empty, in any.
func (s *Stack) Parts(name string, style kit.Style) []*Part {
	return slices.DeleteFunc(slices.Concat(s.servers, s.services), func(p *Part) bool {
		return (name != "" && p.Name != name) || (style != "" && p.Style != "" && p.Style != style)
	})
}
