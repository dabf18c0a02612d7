package serve

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"orderflow/internal/cli/command"
	"orderflow/kit"
	"orderflow/shared/httpapi"
	"orderflow/shared/runner"
)

// Command is serve.
type Command struct {
	Service string `arg:"" help:"A service or a fake: ${processes}."`
	command.Saga
	Role         runner.Role       `enum:"all,service,forwarder" default:"all" help:"The part of the service to run: ${enum}."`
	Style        kit.Style         `help:"${styles}. The default is the first."`
	Listen       string            `default:"127.0.0.1:8080" help:"The HTTP address."`
	AllowedHosts []string          `placeholder:"NAME" help:"Host names by which it is reached, besides localhost and IP addresses."`
	AdminToken   string            `placeholder:"TOKEN" help:"Guards administrative routes. Without one they are closed."`
	Sandbox      bool              `hidden:"" help:"Set by a local stack: opens administrative routes to direct requests on loopback."`
	DatabaseURL  string            `placeholder:"URL" help:"The service's own database, as postgres://user:password@host:5432/name. Add ?sslmode=disable if it has no TLS."`
	PeerDatabase map[string]string `placeholder:"SERVICE=URL;..." help:"The other services' databases, for --transport postgres."`
	Settings
	kong.Plugins

	outside outside
}

// NewCommand returns it with the systems' own flags.
func NewCommand(systems []*kit.System) Command {
	c := Command{outside: newOutside(systems)}
	c.Plugins = append(command.OwnFlags(systems), c.outside.flags.Interface())
	return c
}

// HTTP is the process's server configuration.
func (c *Command) HTTP() httpapi.Config {
	return httpapi.Config{Listen: c.Listen, AllowedHosts: c.AllowedHosts, AdminToken: c.AdminToken, Sandbox: c.Sandbox}
}

var httpURL = regexp.MustCompile(`^https?://[^/\s]\S*$`)

// find returns the named process as it is spelled in the system, or says where else it is.
func (c *Command) find(system *kit.System, layout kit.Layout) (string, error) {
	named := func(name string) bool { return httpapi.Fold(name) == httpapi.Fold(c.Service) }
	if at := slices.IndexFunc(layout.Names(), named); at >= 0 {
		return layout.Names()[at], nil
	}
	for _, style := range system.Styles {
		if slices.ContainsFunc(system.Declared(style).Names(), named) {
			return "", fmt.Errorf("%s has no service %q: add --style %s", c.Style, c.Service, style)
		}
	}
	return "", fmt.Errorf("there is no service %q; choose from %s", c.Service, strings.Join(layout.Names(), ", "))
}

// checkNeeds says what the process still lacks.
func (c *Command) checkNeeds(layout kit.Layout) error {
	var missing []error
	need := func(lacking bool, flag string) {
		if lacking {
			missing = append(missing, fmt.Errorf("%s needs %s", c.Service, flag))
		}
	}
	need(c.DatabaseURL == "", "--database-url (ORDERFLOW_DATABASE_URL)")
	need(!layout.IsFake(c.Service) && !c.Brokerless() && len(c.AMQPURL) == 0, "--amqp-url (ORDERFLOW_AMQP_URL)")
	declared, _ := layout.Service(c.Service)
	for _, name := range declared.Calls {
		need(layout.IsFake(name) && c.Role != runner.RoleForwarder && !httpURL.MatchString(c.outside.client(name).URL),
			fmt.Sprintf("--%s (%s), such as http://127.0.0.1:8085",
				outsideFlag(name, "url"), OutsideVariable(name, "url")))
	}
	return errors.Join(append(missing, CheckDatabaseURL("--database-url", c.DatabaseURL))...)
}

// CheckListen refuses what is no address.
func CheckListen(address string) (err error) {
	if _, _, err = net.SplitHostPort(address); err != nil {
		err = command.Usage("--listen must be HOST:PORT, such as 127.0.0.1:8081, not %q", address)
	}
	return err
}

// ReadyCommand is ready.
type ReadyCommand struct {
	Listen string `default:"127.0.0.1:8080" help:"The address that the service listens on."`
}

// Run asks the service's /readyz.
func (c *ReadyCommand) Run(e *command.Env) error {
	if err := CheckListen(c.Listen); err != nil {
		return err
	}
	_, err := runner.Probe(e, httpapi.Client{URL: httpapi.Config{Listen: c.Listen}.OwnURL()})
	return err
}
