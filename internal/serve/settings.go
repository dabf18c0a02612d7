package serve

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"orderflow/internal/cli/command"
	"orderflow/kit"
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

// Settings are the same for every service of a stack.
type Settings struct {
	Wiring
	AMQPURL         []string      `name:"amqp-url" placeholder:"URL" help:"RabbitMQ, as amqp://user:password@host:5672/. Separate a cluster's nodes with commas."`
	TemporalAddress string        `placeholder:"HOST:PORT" help:"The Temporal cluster of the temporal style."`
	Namespace       string        `default:"${namespace}" help:"Begins the names of exchanges, queues and a stack's databases."`
	RetryBase       time.Duration `default:"1s" help:"The first retry's delay. It doubles with each of 8 attempts, up to 5m."`
	Retention       time.Duration `default:"168h" help:"How long published outbox rows and inbox rows are kept."`
	BatchSize       int           `hidden:"" help:"The most rules that share a transaction."`
	UnderChaos      bool          `hidden:"" help:"Set by chaos."`
}

// Check refuses settings, or flags of the system's own, that could not work.
func (s Settings) Check(system *kit.System) error {
	switch {
	case s.RetryBase <= 0 || s.Retention <= 0:
		return errors.New("--retry-base and --retention must be longer than zero")
	case !kit.IsNamespace(s.Namespace):
		return errors.New("--namespace must be " + kit.NamespaceRule)
	}
	if len(s.AMQPURL) > 0 {
		if _, err := broker.New(s.AMQPURL, service.Topology{}); err != nil {
			return fmt.Errorf("--amqp-url: %w", err)
		}
	}
	if flags, checked := system.Flags.(interface{ Validate() error }); checked {
		return flags.Validate()
	}
	return nil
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

// Environment passes the settings to serve, where passwords do not show in a process list. What is not set keeps its
// default.
func (s Settings) Environment() (variables []string) {
	for name, value := range map[string]string{
		"RELAY":            s.Relay,
		"TRANSPORT":        s.Transport,
		"AMQP_URL":         strings.Join(s.AMQPURL, ","),
		"TEMPORAL_ADDRESS": s.TemporalAddress,
		"NAMESPACE":        s.Namespace,
		"RETRY_BASE":       s.RetryBase.String(),
		"RETENTION":        s.Retention.String(),
		"BATCH_SIZE":       strconv.Itoa(s.BatchSize),
		"UNDER_CHAOS":      strconv.FormatBool(s.UnderChaos),
	} {
		if value != "" && value != "0s" {
			variables = append(variables, "ORDERFLOW_"+name+"="+value)
		}
	}
	return variables
}

// FlagsAsEnvironment passes on every field of a struct such as kit.System.Flags, except empty texts.
func FlagsAsEnvironment(flags any) (variables []string, _ error) {
	if flags == nil {
		return nil, nil
	}
	parser, err := kong.New(flags, command.Variables, kong.NoDefaultHelp())
	if err != nil {
		return nil, err
	}
	for _, flag := range parser.Model.Flags {
		value := reflect.Indirect(flag.Target)
		switch {
		case !value.IsValid() || len(flag.Envs) == 0:
		case value.Kind() == reflect.Slice || value.Kind() == reflect.Map:
			return nil, fmt.Errorf("up cannot pass --%s on to the services: make it a single value", flag.Name)
		case fmt.Sprint(value) != "":
			variables = append(variables, flag.Envs[0]+"="+fmt.Sprint(value))
		}
	}
	return variables, nil
}
