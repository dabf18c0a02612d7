package stack

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"orderflow/internal/stack/servers"
	"orderflow/internal/stack/supervise"
	"orderflow/kit"
	"orderflow/shared/broker"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

// startServers starts those that the options do not name, side by side, and creates the databases.
func (s *Stack) startServers(ctx context.Context, disposable bool) error {
	starting, ctx := errgroup.WithContext(ctx)
	err := s.planServers(ctx, starting, disposable)
	if err != nil {
		starting.Go(func() error { return err })
	}
	return starting.Wait()
}

func (s *Stack) planServers(ctx context.Context, starting *errgroup.Group, disposable bool) error {
	switch {
	case s.Settings.Brokerless():
		s.Settings.AMQPURL = nil
	case len(s.Settings.AMQPURL) > 0:
		given, err := broker.New(s.Settings.AMQPURL, service.Topology{})
		if err == nil {
			_, err = given.Depths(ctx)
		}
		if err != nil {
			return fmt.Errorf("cannot use the broker named by --amqp-url: %w", err)
		}
	default:
		s.RabbitMQ = &servers.RabbitMQ{
			Dir: filepath.Join(s.Dir, "rabbitmq"), Password: s.password,
			Port: s.Ports.Next(), DistPort: s.Ports.Next(), EpmdPort: s.Ports.Next(),
		}
		epmdSpec, nodeSpec, err := s.RabbitMQ.Prepare()
		if err != nil {
			return err
		}
		s.Settings.AMQPURL = []string{s.RabbitMQ.URL()}
		epmd, node := s.addServer(epmdSpec), s.addServer(nodeSpec)
		starting.Go(func() error {
			if err := epmd.Start(ctx); err != nil {
				return err
			}
			return node.Start(ctx)
		})
	}

	if slices.Contains(s.Styles, kit.Temporal) && s.Settings.TemporalAddress == "" {
		port := s.Ports.Next()
		spec, err := servers.Temporal(filepath.Join(s.Dir, "temporal"), port)
		if err != nil {
			return err
		}
		s.Settings.TemporalAddress = servers.Loopback(port)
		temporal := s.addServer(spec)
		starting.Go(func() error { return temporal.Start(ctx) })
	}

	if s.PostgresURL == "" {
		private := &servers.Postgres{
			Dir: filepath.Join(s.Dir, "postgres"), Port: s.Ports.Next(), Password: s.password,
			Disposable: disposable, Settings: s.postgresSettings(),
		}
		spec, err := private.Prepare(ctx)
		if err == nil {
			err = s.addServer(spec).Start(ctx)
		}
		if err != nil {
			return err
		}
		s.PostgresURL = private.URL()
	}
	var databases []string
	for _, style := range s.Styles {
		for _, name := range s.System.Declared(style).Names() {
			databases = append(databases, s.database(style, name))
		}
	}
	if err := servers.CreateDatabases(ctx, s.PostgresURL, databases...); err != nil {
		return fmt.Errorf("cannot create the databases: %w", err)
	}
	return nil
}

func (s *Stack) postgresSettings() []string {
	pools := s.fixedPorts() * (3*s.Replicas + 2) // the services', the console's and a command's
	if s.Settings.Brokerless() {
		pools *= 4
	}
	settings := []string{"max_connections=" + strconv.Itoa(100+pools*(postgres.PoolSize+1))}
	if s.Settings.ReadsLog() {
		settings = append(settings, "wal_level=logical", "max_replication_slots=32", "max_wal_senders=32")
	}
	return append(settings, s.PostgresSettings...)
}

func (s *Stack) database(style kit.Style, part string) string {
	return s.System.Database(s.Settings.Namespace, style, part)
}

// addServer keeps a server's output out of the merged log, in a file that each start begins anew.
func (s *Stack) addServer(spec supervise.Spec) *Part {
	if file, err := os.Create(filepath.Join(s.Dir, "logs", spec.Name+".log")); err == nil { // else it runs unlogged
		s.cleanups = append(s.cleanups, func() { _ = file.Close() })
		spec.Output = func(line string) { fmt.Fprintln(file, line) }
	}
	spec.Died = s.log.died("", spec.Name)
	part := &Part{Process: &supervise.Process{Spec: spec}}
	s.servers = append(s.servers, part)
	return part
}
