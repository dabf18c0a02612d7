package stack

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"orderflow/internal/serve"
	"orderflow/internal/stack/manifest"
	"orderflow/internal/stack/servers"
	"orderflow/internal/stack/supervise"
	"orderflow/kit"
	"orderflow/shared/broker"
	"orderflow/shared/httpapi"
	"orderflow/shared/runner"
)

// planServices gives every service its addresses, in the manifest, and a process for each replica.
func (s *Stack) planServices() error {
	flags, err := serve.FlagsAsEnvironment(s.Flags)
	if err != nil {
		return err
	}
	s.Manifest = manifest.Manifest{
		Saga:            s.System.Name,
		Namespace:       s.Settings.Namespace,
		PostgresURL:     s.PostgresURL,
		AMQPURLs:        s.Settings.AMQPURL,
		TemporalAddress: s.Settings.TemporalAddress,
		Styles:          map[kit.Style]map[string]manifest.Part{},
	}
	offset := 0
	for _, style := range s.Styles {
		layout, parts := s.System.Declared(style), map[string]manifest.Part{}
		var databases []string
		for _, name := range layout.Names() {
			offset++
			part := manifest.Part{
				URLs:        []string{httpURL(s.port(offset))},
				DatabaseURL: servers.DatabaseURL(s.PostgresURL, s.database(style, name)),
				Fake:        layout.IsFake(name),
			}
			for !part.Fake && len(part.URLs) < s.Replicas {
				part.URLs = append(part.URLs, httpURL(s.Ports.Next()))
			}
			parts[name], databases = part, append(databases, name+"="+part.DatabaseURL)
		}
		s.Manifest.Styles[style] = parts

		shared := slices.Concat(flags, s.Settings.Environment(),
			[]string{"ORDERFLOW_SAGA=" + s.System.Name, "ORDERFLOW_STYLE=" + string(style)})
		for _, fake := range layout.Fakes {
			shared = append(shared, serve.OutsideVariable(fake.Name, "url")+"="+parts[fake.Name].URLs[0])
		}
		if s.Settings.Brokerless() {
			shared = append(shared, "ORDERFLOW_PEER_DATABASE="+strings.Join(databases, ";"))
		}
		for _, name := range layout.Names() {
			settings := slices.Concat(shared, []string{"ORDERFLOW_DATABASE_URL=" + parts[name].DatabaseURL})
			for _, url := range parts[name].URLs {
				s.addService(style, name, url, settings)
			}
		}
	}
	if s.Console {
		s.Manifest.ConsoleURL = httpURL(s.port(0))
		s.addService("", manifest.Console, s.Manifest.ConsoleURL, []string{"ORDERFLOW_DIR=" + s.consoleDir()})
	}
	return nil
}

func httpURL(port int) string { return "http://" + servers.Loopback(port) }

func (s *Stack) addService(style kit.Style, name, url string, settings []string) {
	listen := "ORDERFLOW_LISTEN=" + strings.TrimPrefix(url, "http://")
	settings = slices.Concat(settings, []string{listen, "ORDERFLOW_SANDBOX=true"}, s.Environment)
	spec := Child(s.Executable, name, url, []string{"serve", name}, settings...)
	spec.Died = s.log.died(style, name)
	spec.Output = func(line string) {
		s.log.output(style, name)(line)
		if s.RabbitMQ != nil && strings.Contains(line, broker.Leaderless) { // the broker is ours to repair
			go s.RabbitMQ.Elect(context.Background()) //nolint:errcheck // the service will complain again
		}
	}
	s.services = append(s.services, &Part{&supervise.Process{Spec: spec}, style})
}

// Child describes a process that is ready once url's /readyz says so. Of the ORDERFLOW_ variables
// it gets only those in settings.
func Child(executable, name, url string, args []string, settings ...string) supervise.Spec {
	return supervise.Spec{
		Name: name,
		Command: func() *exec.Cmd {
			cmd := exec.Command(executable, args...)
			cmd.Env = servers.Environment([]string{"ORDERFLOW_"}, settings...)
			return cmd
		},
		Ready: func(ctx context.Context, pid int) error {
			ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
			defer cancel()
			state, err := runner.Probe(ctx, httpapi.Client{URL: url})
			if (err == nil || state.Database) && state.PID != pid {
				return fmt.Errorf("another process answers at %s", url)
			}
			if state.Database && state.Trouble != "" { // it waits for an operator, who needs the rest of the stack
				return nil
			}
			return err
		},
	}
}
