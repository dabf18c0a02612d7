// Package serve wires one service or fake of a System from its flags, and runs it. It imports none of the other tools.
package serve

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"runtime/debug"

	"orderflow/internal/cli/command"
	"orderflow/kit"
	"orderflow/shared/broker"
	"orderflow/shared/cdc"
	"orderflow/shared/pgtransport"
	"orderflow/shared/runner"
	"orderflow/shared/service"
	"orderflow/shared/telemetry"
)

// Run runs the named service or fake until it is interrupted.
func (c *Command) Run(e *command.Env) error {
	system, err := c.System(e)
	if err == nil {
		c.Style, err = command.StyleOf(system, c.Style)
	}
	if err = cmp.Or(err, CheckListen(c.Listen)); err != nil {
		return err
	}
	if c.Service, err = c.find(system, system.Declared(c.Style)); err != nil {
		return command.Usage("%w", err)
	}
	env := kit.Env{
		Client: c.outside.client, UnderChaos: c.UnderChaos, Style: c.Style, Process: c.Service,
		Exchange: system.Exchange(c.Namespace, c.Style), TemporalAddress: c.TemporalAddress,
	}
	flush, err := telemetry.Setup(e, c.Service)
	if err != nil {
		return err
	}
	defer flush()
	layout := system.Build(c.Namespace, env)
	config := runner.Config{
		HTTP: c.HTTP(), DatabaseURL: c.DatabaseURL, Role: c.Role, RetryBase: c.RetryBase, Retention: c.Retention,
		Topology: layout.Topology, BatchSize: c.BatchSize,
	}
	if c.ReadsLog() {
		config.Relay = cdc.Relay(c.DatabaseURL)
	}
	if err = errors.Join(c.checkNeeds(layout), c.Check(system)); err == nil && system.Configure != nil {
		err = system.Configure(env, &config)
	}
	if err != nil {
		return command.Usage("%w", err)
	}
	TuneCollector()
	for _, fake := range layout.Fakes {
		if fake.Name == c.Service {
			return RunFake(e, fake, config.HTTP, config.DatabaseURL)
		}
	}
	return c.runService(e, config)
}

func (c *Command) runService(ctx context.Context, config runner.Config) (err error) {
	svc, _ := config.Topology.Service(c.Service)
	if !c.Brokerless() {
		svc.Jobs = append(svc.Jobs, pgtransport.HandBack)
	}
	if config.Transport == nil {
		if config.Transport, err = c.transport(svc.Name, config.Topology); err != nil {
			return err
		}
	}
	return runner.Run(ctx, svc, config)
}

// TuneCollector lets the heap grow further than Go's default, unless GOGC says otherwise. The live heap is
// a few megabytes, so the collector would hardly rest.
func TuneCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(180)
	}
}

func (c *Command) transport(name string, topology service.Topology) (runner.Transport, error) {
	if !c.Brokerless() {
		return broker.New(c.AMQPURL, topology)
	}
	databases := map[string]string{}
	maps.Copy(databases, c.PeerDatabase)
	databases[name] = c.DatabaseURL
	transport, err := pgtransport.New(name, databases, topology)
	if err != nil {
		return nil, errors.Join(err, errors.New("name each with --peer-database SERVICE=URL"))
	}
	return transport, nil
}
