package serve

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"orderflow/examples/checkout"
	"orderflow/internal/saga"
	"orderflow/services/notifications"
	"orderflow/shared/broker"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

// Wiring is how events get from an outbox to their consumers.
type Wiring struct {
	Relay     string `enum:"poll,cdc" default:"poll" help:"How forwarders find new outbox rows: ${enum}."`
	Transport string `enum:"amqp,postgres" default:"amqp" help:"What carries events: ${enum}."`
}

// Brokerless says whether PostgreSQL is the transport.
func (w Wiring) Brokerless() bool { return w.Transport == "postgres" }

// ReadsLog says whether forwarders use change data capture.
func (w Wiring) ReadsLog() bool { return w.Relay == "cdc" }

// Process is the flag that chooses a saga.
type Process struct {
	Saga saga.Name `default:"short" help:"short (charge, ship) or long (reserve, check, authorize, pack, capture)."`
}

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

// Settings are the same for every service of a stack.
type Settings struct {
	Wiring
	Process
	Workload
	AMQPURL          []string         `name:"amqp-url" placeholder:"URL" help:"RabbitMQ, as amqp://user:password@host:5672/. Separate a cluster's nodes with commas."`
	TemporalAddress  string           `placeholder:"HOST:PORT" help:"The Temporal cluster of the temporal style."`
	Namespace        string           `default:"orderflow" help:"Begins the names of exchanges, queues and a stack's databases."`
	RetryBase        time.Duration    `default:"1s" help:"The first retry's delay. It doubles with each of 8 attempts, up to 5m."`
	OrderDeadline    time.Duration    `default:"15m" help:"An order that is unfinished after this long is cancelled."`
	Retention        time.Duration    `default:"168h" help:"How long published outbox rows and inbox rows are kept."`
	SMTPURL          string           `name:"smtp-url" placeholder:"URL" help:"The mail server, as smtp://[user:password@]host:port or smtps://... Without one, e-mails are only stored."`
	MailFrom         string           `default:"orderflow <orders@example.com>" help:"The sender of e-mails."`
	WarehouseTimeout time.Duration    `placeholder:"DURATION" help:"When the long saga gives up on the warehouse. The default is twice --warehouse-delay, and a minute. The order's deadline is that plus --order-deadline."`
	Version          checkout.Version `name:"saga-version" hidden:"" help:"The long saga's version, for lab deploy."`
	BatchSize        int              `hidden:"" help:"The most rules that share a transaction."`
}

var namespacePattern = regexp.MustCompile(`^[a-z][a-z0-9_]{0,29}$`)

// Validate refuses settings that could not work.
func (s Settings) Validate() error {
	switch {
	case s.RetryBase <= 0 || s.OrderDeadline <= 0 || s.Retention <= 0 || s.WarehouseTimeout < 0:
		return errors.New(
			"--retry-base, --order-deadline, --warehouse-timeout and --retention must be longer than zero")
	case !namespacePattern.MatchString(s.Namespace):
		return errors.New("--namespace must be a lower-case letter followed by up to 29 letters, digits or underscores")
	}
	if len(s.AMQPURL) > 0 {
		if _, err := broker.New(s.AMQPURL, service.Topology{}); err != nil {
			return fmt.Errorf("--amqp-url: %w", err)
		}
	}
	_, err := s.mailer()
	return errors.Join(err, s.Check())
}

// CheckDatabaseURL refuses a flag's value that is given, and is no database URL.
func CheckDatabaseURL(flag, databaseURL string) error {
	if databaseURL == "" {
		return nil
	}
	db, err := postgres.OpenPlain(databaseURL)
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	return db.Close()
}

func (s Settings) mailer() (notifications.Mailer, error) {
	if s.SMTPURL == "" {
		return nil, nil
	}
	return notifications.NewSMTP(s.SMTPURL, s.MailFrom)
}

// Environment passes the settings to `orderflow serve`, where passwords do not show in a process list.
// What is not set keeps its default.
func (s Settings) Environment() (variables []string) {
	for name, value := range map[string]string{
		"RELAY":             s.Relay,
		"TRANSPORT":         s.Transport,
		"AMQP_URL":          strings.Join(s.AMQPURL, ","),
		"TEMPORAL_ADDRESS":  s.TemporalAddress,
		"NAMESPACE":         s.Namespace,
		"SMTP_URL":          s.SMTPURL,
		"MAIL_FROM":         s.MailFrom,
		"RETRY_BASE":        s.RetryBase.String(),
		"ORDER_DEADLINE":    s.OrderDeadline.String(),
		"RETENTION":         s.Retention.String(),
		"SAGA":              string(s.Saga),
		"WAREHOUSE_TIMEOUT": s.WarehouseTimeout.String(),
		"SAGA_VERSION":      string(s.Version),
		"BATCH_SIZE":        strconv.Itoa(s.BatchSize),
		"GATEWAY_FAILURES":  fmt.Sprint(s.GatewayFailures),
		"GATEWAY_DELAY":     s.GatewayDelay.String(),
	} {
		if value != "" && value != "0s" {
			variables = append(variables, "ORDERFLOW_"+name+"="+value)
		}
	}
	return append(variables, "ORDERFLOW_WAREHOUSE_DELAY="+s.WarehouseDelay.String())
}

func (s Settings) dependencies() (deps saga.Dependencies, err error) {
	deps.OrderDeadline, deps.Version = s.OrderDeadline, s.Version
	deps.Warehouse.Delay = s.WarehouseDelay
	deps.Warehouse.Timeout = cmp.Or(s.WarehouseTimeout, 2*s.WarehouseDelay+time.Minute)
	deps.Mailer, err = s.mailer()
	return deps, err
}
