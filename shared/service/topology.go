package service

import "orderflow/shared/events"

// Topology says which queue receives which event types from one exchange.
type Topology struct {
	Exchange string
	Services []Service
}

// Queue names the queue of a service.
func (t Topology) Queue(service string) string { return t.Exchange + "." + service }

// Bindings returns the topology as plain data, which is all that a broker needs.
func (t Topology) Bindings() events.Bindings {
	bindings := events.Bindings{Exchange: t.Exchange}
	for _, s := range t.Services {
		queue := events.Queue{Name: t.Queue(s.Name)}
		for _, handler := range s.Handlers {
			if handler.Consumes != nil { // Check refuses any other
				queue.Types = append(queue.Types, handler.Consumes.Type())
			}
		}
		bindings.Queues = append(bindings.Queues, queue)
	}
	return bindings
}

// Service finds a service by its name.
func (t Topology) Service(name string) (Service, bool) {
	for _, s := range t.Services {
		if s.Name == name {
			return s, true
		}
	}
	return Service{}, false
}

// Subscribers lists the services that a topic reaches. A topic is an event type, or the name of
// the one queue that a retry returns to.
func (t Topology) Subscribers(topic string) []Service {
	var reached []Service
	for _, s := range t.Services {
		if _, handles := s.HandlerFor(topic); handles || t.Queue(s.Name) == topic {
			reached = append(reached, s)
		}
	}
	return reached
}
