// Package status reports what is up, and where work is waiting.
package status

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"orderflow/internal/inspect/client"
	"orderflow/internal/stack/manifest"
	"orderflow/kit"
	"orderflow/shared/outbox"
	"orderflow/shared/reconnect"
	"orderflow/shared/runner"
)

const patience = 2500 * time.Millisecond

// Stack is the state of a whole stack.
type Stack struct {
	Ready       bool                  `json:"ready"`
	ConsoleURL  string                `json:"console_url"`
	PostgresURL string                `json:"postgres_url"`
	Styles      map[kit.Style]*System `json:"styles"`
	// Processes is empty unless the stack is a local one.
	Processes []manifest.Process `json:"processes"`
}

// System is the state of one style.
type System struct {
	Ready    bool   `json:"ready"`
	AMQPURL  string `json:"amqp_url"`
	Exchange string `json:"exchange"`
	// Fakes has the URL of each. GatewayURL repeats that of the one named gateway.
	Fakes      map[string]string   `json:"fakes"`
	GatewayURL string              `json:"gateway_url"`
	Services   map[string]*Service `json:"services"`
	// Servers says whether each part that is no service is up.
	Servers map[string]bool `json:"servers"`
	// Unfinished is nil if the System has no Index, or its database did not answer.
	Unfinished *client.Unfinished `json:"unfinished_orders,omitempty"`
	// Order lists the services as their topology does.
	Order []string `json:"-"`

	// heading is the style, or the exchange of a system that has only one.
	heading, noun string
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

	// Trouble is what the service says that an operator must fix.
	Trouble string `json:"trouble,omitempty"`
	// FailedJobs lists the jobs whose last run failed on some replica.
	FailedJobs []runner.FailedJob `json:"failed_jobs,omitempty"`
	// BacklogKnown and QueueKnown are false where a figure above could not be read, and is zero for that reason.
	BacklogKnown bool `json:"backlog_known"`
	QueueKnown   bool `json:"queue_known"`
	// BacklogError says why the backlog could not be read.
	BacklogError error `json:"-"`
}

// Idle says that the service is consuming, and has nothing to consume.
func (s *Service) Idle() bool { return s.Ready && s.Queued == 0 && s.InFlight == 0 }

// UnderWay counts the service's messages that will move without an operator.
func (s *Service) UnderWay() int64 { return s.Pending + s.Retrying + s.Queued + s.InFlight }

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
		messages += svc.UnderWay()
	}
	return messages
}

// Read asks every part at once.
func Read(ctx context.Context, stack *client.Stack, systems []*client.System) Stack {
	state := Stack{
		Ready:       true,
		ConsoleURL:  stack.Manifest.ConsoleURL,
		PostgresURL: stack.Manifest.PostgresURL,
		Styles:      map[kit.Style]*System{},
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
	topology := system.Topology()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	depths := reconnect.Ask(ctx, system.Depths)
	state := &System{
		Exchange: topology.Exchange, Services: map[string]*Service{}, Servers: map[string]bool{manifest.Postgres: true},
		Fakes: map[string]string{}, heading: topology.Exchange, noun: system.Noun(),
	}
	if system.Spec != nil && len(system.Spec.Styles) > 0 {
		state.heading = string(system.Style)
	}
	var answers []func()
	for _, declared := range topology.Services {
		state.Order = append(state.Order, declared.Name)
		answers = append(answers, state.askService(ctx, system, declared.Name, topology.Queue(declared.Name)))
	}
	for _, fake := range system.Layout.Fakes {
		answers = append(answers, state.askFake(ctx, system, fake.Name))
	}
	if system.Spec != nil && system.Spec.Index != nil {
		answers = append(answers, state.askIndex(ctx, system))
	}
	for _, collect := range answers {
		collect()
	}
	if system.Style == kit.Temporal {
		state.Servers[manifest.Temporal] = system.TemporalUp(ctx)
	}
	queued, queuesErr := depths()
	if system.HasBroker() {
		state.Servers[manifest.Broker] = queuesErr == nil
	}

	state.Ready = true
	for name, svc := range state.Services {
		svc.Queued, svc.QueueKnown = queued[name]
		svc.QueueKnown = svc.QueueKnown || (queuesErr == nil && !system.HasBroker())
		svc.Ready = svc.Ready && queuesErr == nil
		state.Ready = state.Ready && svc.Ready
	}
	for _, up := range state.Servers {
		state.Ready = state.Ready && up
	}
	return state
}

// askService starts the questions about one service, and returns the wait for their answers.
func (s *System) askService(ctx context.Context, system *client.System, name, queue string) (collect func()) {
	part := system.Parts[name]
	svc := &Service{
		URL: part.URLs[0], URLs: part.URLs, DatabaseURL: part.DatabaseURL, Ready: true, PIDs: []int{},
		Queues: []string{queue},
	}
	s.Services[name] = svc
	backlog := reconnect.Ask(ctx, func(ctx context.Context) (outbox.Backlog, error) {
		return outbox.ReadBacklog(ctx, system.DB(name))
	})
	var replicas []func() (runner.Readiness, error)
	for _, url := range part.URLs {
		replicas = append(replicas, probe(ctx, system, url))
	}
	return func() {
		var err error
		svc.Backlog, err = backlog()
		svc.BacklogKnown, svc.BacklogError = err == nil, err
		s.Servers[manifest.Postgres] = s.Servers[manifest.Postgres] && !client.Unreachable(err)
		for _, replica := range replicas {
			readiness, err := replica()
			svc.Up = svc.Up || !client.Unreachable(err)
			svc.Ready = svc.Ready && readiness.Ready && readiness.Connected
			svc.InFlight += readiness.InFlight
			svc.Trouble = cmp.Or(svc.Trouble, readiness.Trouble)
			for _, job := range readiness.FailedJobs {
				if !slices.Contains(svc.FailedJobs, job) {
					svc.FailedJobs = append(svc.FailedJobs, job)
				}
			}
		}
	}
}

func (s *System) askFake(ctx context.Context, system *client.System, name string) (collect func()) {
	s.Fakes[name] = system.Parts[name].URLs[0]
	s.GatewayURL = s.Fakes["gateway"]
	answer := probe(ctx, system, s.Fakes[name])
	return func() {
		_, err := answer()
		s.Servers[name] = err == nil
	}
}

func (s *System) askIndex(ctx context.Context, system *client.System) (collect func()) {
	index := system.Spec.Index
	answer := reconnect.Ask(ctx, func(ctx context.Context) (client.Unfinished, error) {
		return client.CountUnfinished(ctx, system.DB(index.Service), index)
	})
	return func() {
		if counted, err := answer(); err == nil {
			s.Unfinished = &counted
		}
	}
}

func probe(ctx context.Context, system *client.System, url string) func() (runner.Readiness, error) {
	return reconnect.Ask(ctx, func(ctx context.Context) (runner.Readiness, error) { return system.Probe(ctx, url) })
}
