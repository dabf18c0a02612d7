// Package status reports what is up, and where work is waiting.
package status

import (
	"context"
	"sync"
	"time"

	"orderflow/internal/inspect/client"
	"orderflow/internal/stack/manifest"
	"orderflow/internal/styles"
	"orderflow/shared/outbox"
	"orderflow/shared/reconnect"
	"orderflow/shared/runner"
)

const patience = 2500 * time.Millisecond

// Stack is the state of a whole stack.
type Stack struct {
	Ready       bool                     `json:"ready"`
	ConsoleURL  string                   `json:"console_url"`
	PostgresURL string                   `json:"postgres_url"`
	Styles      map[styles.Style]*System `json:"styles"`
	// Processes is empty unless the stack is a local one.
	Processes []manifest.Process `json:"processes"`
}

// System is the state of one style.
type System struct {
	Ready      bool                `json:"ready"`
	AMQPURL    string              `json:"amqp_url"`
	Exchange   string              `json:"exchange"`
	GatewayURL string              `json:"gateway_url"`
	Services   map[string]*Service `json:"services"`
	// Servers says whether each part that is no service is up.
	Servers map[string]bool `json:"servers"`
}

// Service is the state of one service, over all its replicas.
type Service struct {
	URL         string   `json:"url"`
	URLs        []string `json:"urls"`
	DatabaseURL string   `json:"database_url"`
	// Up says that some replica answers, and Ready that all can do their work.
	Up     bool     `json:"up"`
	Ready  bool     `json:"ready"`
	PIDs   []int    `json:"pids"`
	Queues []string `json:"queues"`
	outbox.Backlog
	Queued   int64 `json:"queued"`
	InFlight int64 `json:"in_flight"`

	backlogKnown bool
}

// Idle says that the service is consuming, and has nothing to consume.
func (s *Service) Idle() bool { return s.Ready && s.Queued == 0 && s.InFlight == 0 }

// Idle says that nothing is due anywhere.
func (s *System) Idle() bool {
	for _, svc := range s.Services {
		if !svc.Idle() || svc.Pending > 0 {
			return false
		}
	}
	return s.Ready
}

// UnderWay counts the messages that will move without an operator.
func (s *System) UnderWay() (messages int64) {
	for _, svc := range s.Services {
		messages += svc.Pending + svc.Retrying + svc.Queued + svc.InFlight
	}
	return messages
}

// Read asks every part at once.
func Read(ctx context.Context, stack *client.Stack, systems []*client.System) Stack {
	state := Stack{
		Ready:       true,
		ConsoleURL:  stack.Manifest.ConsoleURL,
		PostgresURL: stack.Manifest.PostgresURL,
		Styles:      map[styles.Style]*System{},
	}
	read := make([]*System, len(systems))
	var asking sync.WaitGroup
	for i, system := range systems {
		asking.Go(func() { read[i] = ReadSystem(ctx, system) })
	}
	state.Processes, _ = stack.Processes(ctx) // without them the rest still holds
	asking.Wait()
	for i, system := range systems {
		state.Styles[system.Style] = read[i]
		state.Ready = state.Ready && read[i].Ready
		if urls := stack.Manifest.AMQPURLs; len(urls) > 0 {
			read[i].AMQPURL = urls[0]
		} else {
			delete(read[i].Servers, manifest.Broker)
		}
		for _, process := range state.Processes {
			svc := read[i].Services[process.Name]
			if svc != nil && process.Style == string(system.Style) && process.PID != 0 {
				svc.PIDs = append(svc.PIDs, process.PID)
			}
		}
	}
	return state
}

// ReadSystem is Read for one style.
func ReadSystem(ctx context.Context, system *client.System) *System {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	gatewayURL := system.Parts[manifest.Gateway].URLs[0]
	depths := reconnect.Ask(ctx, system.Transport.Depths)
	gateway := probe(ctx, gatewayURL)
	state := &System{
		Exchange:   system.Topology.Exchange,
		GatewayURL: gatewayURL,
		Services:   map[string]*Service{},
		Servers:    map[string]bool{manifest.Postgres: true},
	}

	var answers []func()
	for _, declared := range system.Topology.Services {
		part := system.Parts[declared.Name]
		svc := &Service{
			URL:         part.URLs[0],
			URLs:        part.URLs,
			DatabaseURL: part.DatabaseURL,
			Ready:       true,
			PIDs:        []int{},
			Queues:      []string{system.Topology.Queue(declared.Name)},
		}
		state.Services[declared.Name] = svc
		backlog := reconnect.Ask(ctx, func(ctx context.Context) (outbox.Backlog, error) {
			return outbox.ReadBacklog(ctx, system.DB(declared.Name))
		})
		answers = append(answers, func() {
			var err error
			svc.Backlog, err = backlog()
			svc.backlogKnown = err == nil
			state.Servers[manifest.Postgres] = state.Servers[manifest.Postgres] && !client.Unreachable(err)
		})
		for _, url := range part.URLs {
			replica := probe(ctx, url)
			answers = append(answers, func() {
				readiness, err := replica()
				svc.Up = svc.Up || !client.Unreachable(err)
				svc.Ready = svc.Ready && readiness.Ready && readiness.Connected
				svc.InFlight += readiness.InFlight
			})
		}
	}
	if system.Style == styles.Temporal {
		state.Servers[manifest.Temporal] = system.TemporalUp(ctx)
	}
	for _, collect := range answers {
		collect()
	}
	queued, brokerErr := depths()
	_, gatewayErr := gateway()
	state.Servers[manifest.Broker], state.Servers[manifest.Gateway] = brokerErr == nil, gatewayErr == nil

	state.Ready = true
	for name, svc := range state.Services {
		svc.Queued = queued[name]
		svc.Ready = svc.Ready && brokerErr == nil
		state.Ready = state.Ready && svc.Ready
	}
	for _, up := range state.Servers {
		state.Ready = state.Ready && up
	}
	return state
}

func probe(ctx context.Context, url string) func() (runner.Readiness, error) {
	return reconnect.Ask(ctx, func(ctx context.Context) (runner.Readiness, error) { return runner.Probe(ctx, url) })
}
