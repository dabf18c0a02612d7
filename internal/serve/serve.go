// Package serve wires one service, or the sandbox gateway, from its settings and runs it.
package serve

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"

	"orderflow/internal/gateway"
	"orderflow/internal/manifest"
	"orderflow/internal/styles"
	"orderflow/services/billing"
	"orderflow/shared/activity"
	"orderflow/shared/broker"
	"orderflow/shared/cdc"
	"orderflow/shared/httpapi"
	"orderflow/shared/pgtransport"
	"orderflow/shared/runner"
	"orderflow/shared/telemetry"
)

// Options configure one process.
type Options struct {
	Role         runner.Role       `enum:"all,service,forwarder" default:"all" help:"The part of the service to run: ${enum}."`
	Style        styles.Style      `default:"choreography" help:"choreography, orchestration or temporal."`
	Listen       string            `default:"127.0.0.1:8080" help:"The HTTP address."`
	AllowedHosts []string          `placeholder:"NAME" help:"Host names by which it is reached, besides localhost and IP addresses."`
	AdminToken   string            `placeholder:"TOKEN" help:"Guards administrative routes. Without one they are closed beyond loopback."`
	DatabaseURL  string            `placeholder:"URL" help:"The service's own database, as postgres://user:password@host:5432/name."`
	PeerDatabase map[string]string `placeholder:"SERVICE=URL;..." help:"The other services' databases, for --transport postgres."`
	GatewayURL   string            `placeholder:"URL" help:"The payment gateway, for billing."`
	GatewayToken string            `placeholder:"TOKEN" help:"Billing's bearer token at the gateway."`
	Settings
}

// HTTP is the process's server configuration.
func (o Options) HTTP() httpapi.Config {
	return httpapi.Config{Listen: o.Listen, AllowedHosts: o.AllowedHosts, AdminToken: o.AdminToken}
}

var httpURL = regexp.MustCompile(`^https?://[^/\s]\S*$`)

// Check says what the named part still needs.
func (o Options) Check(name string) error {
	need := func(flag string) error { return fmt.Errorf("%s needs %s", name, flag) }
	isService := name != manifest.Gateway
	switch {
	case !slices.Contains(o.Style.Parts(), name):
		return fmt.Errorf("the %s style has no service %q; choose from %s or console",
			o.Style, name, strings.Join(o.Style.Parts(), ", "))
	case o.DatabaseURL == "":
		return need("--database-url (ORDERFLOW_DATABASE_URL)")
	case isService && !o.Brokerless() && len(o.AMQPURL) == 0:
		return need("--amqp-url (ORDERFLOW_AMQP_URL)")
	case name == "billing" && o.Role != runner.RoleForwarder && !httpURL.MatchString(o.GatewayURL):
		return need("--gateway-url (ORDERFLOW_GATEWAY_URL), such as http://127.0.0.1:8085")
	case o.usesTemporal(name) && o.TemporalAddress == "":
		return need("--temporal-address (ORDERFLOW_TEMPORAL_ADDRESS)")
	}
	return o.Validate()
}

func (o Options) usesTemporal(name string) bool {
	return o.Style == styles.Temporal && (name == "orchestrator" || runsActivities(name))
}

func runsActivities(name string) bool { return name == "billing" || name == "fulfillment" }

// Run runs the named part until ctx ends.
func Run(ctx context.Context, name string, o Options) error {
	flush, err := telemetry.Setup(ctx, name)
	if err != nil {
		return err
	}
	defer flush()
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(180) // the live heap is a few megabytes, so by default the collector would hardly rest
	}
	if name == manifest.Gateway {
		return gateway.Run(ctx, gateway.Config{HTTP: o.HTTP(), DatabaseURL: o.DatabaseURL, Delay: o.GatewayDelay})
	}

	deps, err := o.dependencies()
	if err == nil && o.usesTemporal(name) {
		deps.Temporal, err = activity.Dial(o.TemporalAddress)
	}
	if err != nil {
		return err
	}
	deps.Gateway = billing.HTTPGateway{
		URL:   strings.TrimRight(o.GatewayURL, "/"),
		Token: o.GatewayToken,
		Via:   telemetry.Transport{RoundTripper: httpapi.Transport},
	}
	config := runner.Config{
		HTTP: o.HTTP(), DatabaseURL: o.DatabaseURL, Role: o.Role, RetryBase: o.RetryBase, Retention: o.Retention,
		Topology: o.Style.Topology(o.Namespace, deps),
	}
	svc := config.Topology.Services[slices.Index(o.Style.Parts(), name)]

	if o.Brokerless() {
		databases := map[string]string{}
		maps.Copy(databases, o.PeerDatabase)
		databases[name] = o.DatabaseURL
		if config.Transport, err = pgtransport.New(name, databases, config.Topology); err != nil {
			return errors.Join(err, errors.New("name each with --peer-database SERVICE=URL"))
		}
	} else if config.Transport, err = broker.New(o.AMQPURL, config.Topology); err != nil {
		return err
	}
	if o.ReadsLog() {
		config.Relay = cdc.Relay(o.DatabaseURL)
	}
	if deps.Temporal != nil && runsActivities(name) {
		if config.Transport, err = activity.Beside(config.Transport, deps.Temporal, svc, o.DatabaseURL); err != nil {
			return err
		}
	}
	return runner.Run(ctx, svc, config)
}
