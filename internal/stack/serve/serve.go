// Package serve wires one service, or the sandbox gateway, from its settings and runs it.
package serve

import (
	"context"
	"errors"
	"maps"
	"net"
	"os"
	"runtime/debug"
	"strings"

	"orderflow/examples/checkout/payments"
	"orderflow/internal/gateway"
	"orderflow/internal/stack/manifest"
	"orderflow/shared/activity"
	"orderflow/shared/broker"
	"orderflow/shared/cdc"
	"orderflow/shared/httpapi"
	"orderflow/shared/pgtransport"
	"orderflow/shared/runner"
	"orderflow/shared/service"
	"orderflow/shared/telemetry"
)

// Run runs the named part until ctx ends.
func Run(ctx context.Context, name string, o Options) error {
	flush, err := telemetry.Setup(ctx, name)
	if err != nil {
		return err
	}
	defer flush()
	TuneCollector()
	if name == manifest.Gateway {
		return gateway.Run(ctx, gateway.Config{
			HTTP: o.HTTP(), DatabaseURL: o.DatabaseURL, Delay: o.GatewayDelay, Failures: o.GatewayFailures,
		})
	}

	deps, err := o.dependencies()
	if err == nil && o.usesTemporal(name) {
		deps.Temporal, err = activity.Dial(o.TemporalAddress)
	}
	if err != nil {
		return err
	}
	deps.Gateway = payments.HTTPProcessor{
		URL:   strings.TrimRight(o.GatewayURL, "/"),
		Token: o.GatewayToken,
		Via:   telemetry.Transport{RoundTripper: httpapi.Transport}}
	deps.Warehouse.Callback = httpapi.Client{URL: OwnURL(o.Listen), Token: o.AdminToken}
	config := runner.Config{
		HTTP: o.HTTP(), DatabaseURL: o.DatabaseURL, Role: o.Role, RetryBase: o.RetryBase, Retention: o.Retention,
		Topology: o.Saga.Saga().Topology(o.Style, o.Namespace, deps), BatchSize: o.BatchSize,
	}
	svc, _ := config.Topology.Service(name)
	if !o.Brokerless() {
		svc.Jobs = append(svc.Jobs, pgtransport.HandBack)
	}
	if o.ReadsLog() {
		config.Relay = cdc.Relay(o.DatabaseURL)
	}
	config.Transport, err = o.transport(name, config.Topology)
	if err == nil && deps.Temporal != nil && o.takesCommands(name) {
		config.WrapSubscriber, err = activity.WrapSubscriber(deps.Temporal, svc, o.DatabaseURL)
	}
	if err != nil {
		return err
	}
	return runner.Run(ctx, svc, config)
}

// OwnURL is how a process on this machine reaches a listening address.
func OwnURL(listen string) string {
	host, port, _ := net.SplitHostPort(listen) // the command line has checked it
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port)
}

// TuneCollector lets the heap grow further than Go's default, unless GOGC says otherwise. The live heap is
// a few megabytes, so the collector would hardly rest.
func TuneCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(180)
	}
}

func (o Options) transport(name string, topology service.Topology) (runner.Transport, error) {
	if !o.Brokerless() {
		return broker.New(o.AMQPURL, topology)
	}
	databases := map[string]string{}
	maps.Copy(databases, o.PeerDatabase)
	databases[name] = o.DatabaseURL
	transport, err := pgtransport.New(name, databases, topology)
	if err != nil {
		return nil, errors.Join(err, errors.New("name each with --peer-database SERVICE=URL"))
	}
	return transport, nil
}
