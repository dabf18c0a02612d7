package serve

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"orderflow/internal/saga"
	"orderflow/internal/stack/manifest"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/runner"
)

// Options configure one process.
type Options struct {
	Role         runner.Role       `enum:"all,service,forwarder" default:"all" help:"The part of the service to run: ${enum}."`
	Style        saga.Style        `default:"choreography" help:"choreography, orchestration or temporal."`
	Listen       string            `default:"127.0.0.1:8080" help:"The HTTP address."`
	AllowedHosts []string          `placeholder:"NAME" help:"Host names by which it is reached, besides localhost and IP addresses."`
	AdminToken   string            `placeholder:"TOKEN" help:"Guards administrative routes. Without one they are closed."`
	Sandbox      bool              `hidden:"" help:"Set by a local stack: opens administrative routes to direct requests on loopback."`
	DatabaseURL  string            `placeholder:"URL" help:"The service's own database, as postgres://user:password@host:5432/name. Add ?sslmode=disable if it has no TLS."`
	PeerDatabase map[string]string `placeholder:"SERVICE=URL;..." help:"The other services' databases, for --transport postgres."`
	GatewayURL   string            `placeholder:"URL" help:"The payment gateway, for billing."`
	GatewayToken string            `placeholder:"TOKEN" help:"Billing's bearer token at the gateway."`
	Settings
}

// HTTP is the process's server configuration.
func (o Options) HTTP() httpapi.Config {
	return httpapi.Config{Listen: o.Listen, AllowedHosts: o.AllowedHosts, AdminToken: o.AdminToken, Sandbox: o.Sandbox}
}

var httpURL = regexp.MustCompile(`^https?://[^/\s]\S*$`)

// Check says what the named part still needs.
func (o Options) Check(name string) error {
	if name == "orchestrator" && o.Style == saga.Choreography {
		return errors.New("choreography has no service \"orchestrator\": add --style orchestration or temporal")
	}
	parts := o.Saga.Saga().Parts(o.Style)
	if !slices.Contains(parts, name) {
		return fmt.Errorf("the %s style has no service %q; choose from %s or console",
			o.Style, name, strings.Join(parts, ", "))
	}
	var missing []error
	need := func(lacking bool, flag string) {
		if lacking {
			missing = append(missing, fmt.Errorf("%s needs %s", name, flag))
		}
	}
	need(o.DatabaseURL == "", "--database-url (ORDERFLOW_DATABASE_URL)")
	need(name != manifest.Gateway && !o.Brokerless() && len(o.AMQPURL) == 0, "--amqp-url (ORDERFLOW_AMQP_URL)")
	// The gateway has only administrative routes, and the warehouse's callback is one.
	need((name == manifest.Gateway || name == "warehouse") && o.Role != runner.RoleForwarder && !o.HTTP().HasAdmins(),
		"--admin-token (ORDERFLOW_ADMIN_TOKEN)")
	declared, _ := o.Saga.Saga().Declarations(o.Style).Service(name)
	need(
		slices.Contains(declared.Calls, saga.Gateway) && o.Role != runner.RoleForwarder &&
			!httpURL.MatchString(o.GatewayURL),
		"--gateway-url (ORDERFLOW_GATEWAY_URL), such as http://127.0.0.1:8085",
	)
	need(o.usesTemporal(name) && o.TemporalAddress == "", "--temporal-address (ORDERFLOW_TEMPORAL_ADDRESS)")
	return errors.Join(append(missing, CheckDatabaseURL("--database-url", o.DatabaseURL), o.Validate())...)
}

func (o Options) usesTemporal(name string) bool {
	return o.Style == saga.Temporal && (name == saga.Coordinator || o.takesCommands(name))
}

// takesCommands says whether a service handles anything that the coordinator sends.
func (o Options) takesCommands(name string) bool {
	topology := o.Saga.Saga().Declarations(o.Style)
	coordinator, _ := topology.Service(saga.Coordinator)
	svc, _ := topology.Service(name)
	return slices.ContainsFunc(coordinator.Emits(), func(command events.Event) bool {
		_, handles := svc.HandlerFor(command.Type())
		return handles
	})
}
