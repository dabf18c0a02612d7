package saga

import (
	"cmp"
	"errors"
	"slices"
	"time"

	temporal "go.temporal.io/sdk/client"

	"orderflow/examples/checkout"
	"orderflow/examples/checkout/payments"
	"orderflow/examples/checkout/warehouse"
	"orderflow/internal/shop/gateway"
	"orderflow/kit"
	"orderflow/services/billing"
	"orderflow/services/notifications"
	"orderflow/shared/activity"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/runner"
	"orderflow/shared/service"
)

// Workload is how the outside world behaves.
type Workload struct {
	GatewayDelay    time.Duration `default:"${gateway_delay=0s}" help:"Added by the sandbox gateway to every call." json:"gateway_delay_ns"`
	GatewayFailures float64       `default:"${gateway_failures=0}" help:"The share of calls, below 1, that it answers with 503." json:"gateway_failures"`
	WarehouseDelay  time.Duration `default:"${warehouse_delay=500ms}" help:"How long the long saga's sandbox warehouse takes to pack an order." json:"warehouse_delay_ns"`
}

// Check refuses a workload that could not work.
func (w Workload) Check() error {
	if w.GatewayDelay < 0 || w.GatewayDelay > 5*time.Second || w.WarehouseDelay < 0 {
		return errors.New("--gateway-delay must be from 0s to 5s, and --warehouse-delay must not be negative")
	}
	if !(w.GatewayFailures >= 0 && w.GatewayFailures < 1) {
		return errors.New("--gateway-failures must be at least 0 and below 1, such as 0.02")
	}
	return nil
}

// Flags are the shop's own, on up and serve.
type Flags struct {
	Workload
	OrderDeadline    time.Duration    `default:"15m" help:"An order that is unfinished after this long is cancelled."`
	SMTPURL          string           `name:"smtp-url" placeholder:"URL" help:"The mail server, as smtp://[user:password@]host:port or smtps://... Without one, e-mails are only stored."`
	MailFrom         string           `default:"orderflow <orders@example.com>" help:"The sender of e-mails."`
	WarehouseTimeout time.Duration    `placeholder:"DURATION" help:"When the long saga gives up on the warehouse. The default is twice --warehouse-delay, and a minute. The order's deadline is that plus --order-deadline."`
	Version          checkout.Version `name:"saga-version" hidden:"" help:"The long saga's version, for lab deploy."`
}

// WithDefaults fills in what cannot be zero, for flags that come from no command line.
func (f Flags) WithDefaults() *Flags {
	f.OrderDeadline = cmp.Or(f.OrderDeadline, 15*time.Minute)
	return &f
}

// Validate refuses flags that could not work.
func (f *Flags) Validate() error {
	if f.OrderDeadline <= 0 || f.WarehouseTimeout < 0 {
		return errors.New("--order-deadline and --warehouse-timeout must be longer than zero")
	}
	_, err := f.mailer()
	return errors.Join(err, f.Check())
}

func (f *Flags) mailer() (notifications.Mailer, error) {
	if f.SMTPURL == "" {
		return nil, nil
	}
	return notifications.NewSMTP(f.SMTPURL, f.MailFrom)
}

// dependencies is what the services call.
type dependencies struct {
	gateway       payments.HTTPProcessor
	mailer        notifications.Mailer
	temporal      temporal.Client
	orderDeadline time.Duration
	// These two are the long saga's.
	warehouse warehouse.Config
	version   checkout.Version
}

// dependencies returns those that the tools need too. configure adds the others.
func (f *Flags) dependencies(env kit.Env) dependencies {
	if env.InMemory { // the variables of a running stack must not change what is verified
		f = Flags{}.WithDefaults()
	}
	deps := dependencies{orderDeadline: f.OrderDeadline, version: f.Version}
	deps.gateway.HTTPGateway = billing.HTTPGateway(env.Client(Gateway))
	deps.warehouse.Delay = f.WarehouseDelay
	deps.warehouse.Timeout = cmp.Or(f.WarehouseTimeout, 2*f.WarehouseDelay+time.Minute)
	if env.UnderChaos {
		const never = 365 * 24 * time.Hour
		deps.orderDeadline, deps.warehouse.Timeout, deps.warehouse.Delay = never, never, 0
	}
	return deps
}

func (f *Flags) gateway(env kit.Env) service.Service {
	if env.InMemory {
		return gateway.Fake(gateway.Config{Now: func() time.Time { return kit.ModelTime }})
	}
	return gateway.Fake(gateway.Config{Now: time.Now, Delay: f.GatewayDelay, Failures: f.GatewayFailures})
}

// configure builds the services again, with what only a running process has: a mail server, Temporal, and its own
// address.
func (s *Saga) configure(flags *Flags, env kit.Env, config *runner.Config) (err error) {
	// The gateway has only administrative routes, and the warehouse's callback is one.
	guarded := env.Process == Gateway || env.Process == "warehouse"
	if guarded && config.Role != runner.RoleForwarder && !config.HTTP.HasAdmins() {
		return errors.New(env.Process + " needs --admin-token (ORDERFLOW_ADMIN_TOKEN)")
	}
	deps := flags.dependencies(env)
	deps.mailer, _ = flags.mailer() // Validate has checked it
	deps.warehouse.Callback = httpapi.Client{URL: config.HTTP.OwnURL(), Token: config.HTTP.AdminToken}
	commanded := env.Style == kit.Temporal && takesCommands(config.Topology, env.Process)
	if commanded || (env.Style == kit.Temporal && env.Process == kit.Coordinator) {
		if env.TemporalAddress == "" {
			return errors.New(env.Process + " needs --temporal-address (ORDERFLOW_TEMPORAL_ADDRESS)")
		}
		if deps.temporal, err = activity.Dial(env.TemporalAddress); err != nil {
			return err
		}
	}
	if config.Topology.Services = s.build(env, deps); commanded {
		svc, _ := config.Topology.Service(env.Process)
		config.WrapSubscriber, err = activity.WrapSubscriber(deps.temporal, svc, config.DatabaseURL)
	}
	return err
}

// takesCommands says whether a service handles anything that the coordinator sends.
func takesCommands(topology service.Topology, name string) bool {
	coordinator, _ := topology.Service(kit.Coordinator)
	svc, _ := topology.Service(name)
	return slices.ContainsFunc(coordinator.Emits(), func(command events.Event) bool {
		_, handles := svc.HandlerFor(command.Type())
		return handles
	})
}
