// Package stack runs a whole system on this machine, out of one folder.
package stack

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"orderflow/internal/client"
	"orderflow/internal/manifest"
	"orderflow/internal/serve"
	"orderflow/internal/servers"
	"orderflow/internal/styles"
	"orderflow/internal/supervise"
)

// Options describe a stack. The zero value is a throw-away choreography on free ports.
type Options struct {
	// Dir holds the data. If it is empty, a temporary folder is made and removed.
	Dir    string
	Styles []styles.Style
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
	// Executable is the orderflow binary. The default is this process's.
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
	Style styles.Style
}

// Start brings a stack up, and returns once every part is ready.
func Start(ctx context.Context, options Options) (*Stack, error) {
	s := &Stack{Options: options, log: &mergedLog{out: cmp.Or(options.Log, io.Discard), showStyle: len(options.Styles) > 1}}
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
	reach, err := client.Connect(s.Manifest)
	if err != nil {
		return err
	}
	defer reach.Close()
	return use(s, reach)
}

func (s *Stack) start(ctx context.Context) (err error) {
	s.Replicas, s.Settings.Namespace = max(s.Replicas, 1), cmp.Or(s.Settings.Namespace, styles.DefaultNamespace)
	if s.Styles = slices.Compact(slices.Sorted(slices.Values(s.Styles))); len(s.Styles) == 0 {
		s.Styles = []styles.Style{styles.Choreography}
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
	s.planServices()
	later := append([]string{manifest.Console}, s.Stopped...) // the console reads the manifest
	if err := s.startParts(ctx, slices.DeleteFunc(slices.Clone(s.services), func(p *Part) bool { return slices.Contains(later, p.Name) })...); err != nil {
		return err
	}
	s.serveControl()

	s.cleanups = append(s.cleanups, func() { _ = os.Remove(manifest.Path(s.Dir)) })
	if err := s.Manifest.Write(s.Dir); err != nil || !s.Console {
		return err
	}
	return s.startParts(ctx, s.Parts(manifest.Console, "")...)
}

func (s *Stack) claimFolder() (err error) {
	if s.Dir == "" {
		if s.Dir, err = os.MkdirTemp("", "orderflow-"); err != nil {
			return err
		}
		s.cleanups = append(s.cleanups, func() { _ = os.RemoveAll(s.Dir) })
	}
	if s.Dir, err = filepath.Abs(s.Dir); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(s.Dir, "logs"), 0o700); err != nil {
		return fmt.Errorf("%w: choose a folder that you can write to with --dir", err)
	}
	lock := flock.New(filepath.Join(s.Dir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("a stack is already running in %s: stop it, or choose another folder with --dir", s.Dir)
	}
	s.cleanups = append(s.cleanups, func() { _ = lock.Unlock() })

	path := filepath.Join(s.Dir, "password")
	password, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		password = []byte(rand.Text())
		err = manifest.WritePrivate(path, password)
	}
	s.password = string(password)
	return err
}

func (s *Stack) startParts(ctx context.Context, parts ...*Part) error {
	starting, ctx := errgroup.WithContext(ctx)
	for _, part := range parts {
		starting.Go(func() error { return part.Start(ctx) })
	}
	return starting.Wait()
}

func stopParts(parts []*Part) {
	var stopping sync.WaitGroup
	for _, part := range parts {
		stopping.Go(part.Stop)
	}
	stopping.Wait()
}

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
func (s *Stack) Parts(name string, style styles.Style) []*Part {
	return slices.DeleteFunc(slices.Concat(s.servers, s.services), func(p *Part) bool {
		return (name != "" && p.Name != name) || (style != "" && p.Style != "" && p.Style != style)
	})
}

// checkPorts gives the parts of a stack that was just killed a moment to let go.
func (s *Stack) checkPorts() error {
	if s.Port == 0 {
		return nil
	}
	patience := time.Now().Add(500 * time.Millisecond)
	for offset := range s.fixedPorts() {
		for servers.CheckFree(s.Port+offset) != nil {
			if time.Now().After(patience) {
				return fmt.Errorf("port %d is taken, and this stack needs %d to %d: choose others with --port, or free ones with --port 0",
					s.Port+offset, s.Port, s.Port+s.fixedPorts()-1)
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
	return nil
}

// fixedPorts counts the console, and each style's services and gateway.
func (s *Stack) fixedPorts() int {
	count := 1
	for _, style := range s.Styles {
		count += len(style.Parts())
	}
	return count
}

func (s *Stack) port(offset int) int {
	if s.Port == 0 {
		return s.Ports.Next()
	}
	return s.Port + offset
}
