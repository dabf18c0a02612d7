package service

// Topology says which queue receives which event types from one exchange.
type Topology struct {
	Exchange string
	Services []Service
}

// Queue names the queue of a service.
func (t Topology) Queue(service string) string { return t.Exchange + "." + service }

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
