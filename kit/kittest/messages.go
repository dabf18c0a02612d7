package kittest

import (
	"slices"

	"orderflow/shared/events"
	"orderflow/shared/failure"
)

type published struct {
	events.Received
	body []byte
}

// subscription is one service's, to one type of event.
type subscription struct{ service, eventType string }

type delivery struct {
	subscription
	body []byte
	// failure is that of its last try.
	failure error
}

// collect moves the new events from the outboxes to their subscribers' queues.
func (s *System) collect() {
	s.t.Helper()
	for _, svc := range s.memory.Services {
		bodies, err := s.services[svc.Name].outbox(s.t.Context())
		s.must(err)
		for _, body := range bodies {
			envelope, err := events.Open(body)
			s.must(err)
			s.published = append(s.published, published{envelope, body})
			s.enqueue(s.published[len(s.published)-1])
		}
	}
}

func (s *System) enqueue(event published) {
	for _, svc := range s.memory.Subscribers(event.Type) {
		s.queue = append(s.queue, delivery{subscription: subscription{svc.Name, event.Type}, body: event.body})
	}
}

// maxDeliveries ends a Settle whose messages never stop.
const maxDeliveries = 10_000

// Settle delivers the messages, oldest first, until only held ones are left. It then checks the system's invariants.
// A message that fails is tried again after the others. The test fails if one is still failing in the end, unless it
// may be waiting for a held one.
func (s *System) Settle() {
	s.t.Helper()
	for range maxDeliveries {
		s.collect()
		next := slices.IndexFunc(s.queue, func(d delivery) bool {
			return d.failure == nil && !slices.Contains(s.held, d.subscription)
		})
		if next < 0 {
			s.checkQueue()
			s.checkInvariants()
			return
		}
		s.deliver(next)
	}
	s.t.Fatalf("the messages have not stopped after %d deliveries", maxDeliveries)
}

// maxTries is how often a message is tried with no other step between, as a service would before it gave up.
const maxTries = 8

func (s *System) deliver(at int) {
	s.t.Helper()
	d := &s.queue[at]
	for range maxTries {
		d.failure = s.services[d.service].handle(s.t.Context(), d.body)
		if mistake := s.memory.Calls().Mistake; mistake != nil {
			s.t.Fatalf("a fake fails: %v", mistake)
		}
		if d.failure == nil {
			s.queue = slices.Delete(s.queue, at, at+1)
			s.retryAll()
			return
		}
		if failure.KindOf(d.failure) == failure.Permanent {
			s.t.Fatalf("%s would be a dead letter at %s: %v", d.eventType, d.service, d.failure)
		}
	}
}

func (s *System) retryAll() {
	for i := range s.queue {
		s.queue[i].failure = nil
	}
}

func (s *System) checkQueue() {
	s.t.Helper()
	someHeld := slices.ContainsFunc(s.queue, func(d delivery) bool { return slices.Contains(s.held, d.subscription) })
	if len(s.queue) > 0 && !someHeld {
		d := s.queue[0]
		s.t.Fatalf("%s cannot commit %s: %v", d.service, d.eventType, d.failure)
	}
	s.retryAll()
}

// Hold keeps the events of one type from a service, until Release.
func (s *System) Hold(service string, event events.Event) {
	s.t.Helper()
	svc, _ := s.memory.Service(service)
	if _, subscribes := svc.HandlerFor(event.Type()); !subscribes {
		s.t.Fatalf("there is no service %q that subscribes to %s", service, event.Type())
	}
	s.held = append(s.held, subscription{service, event.Type()})
}

// Release ends every Hold. The next Settle delivers what was held.
func (s *System) Release() { s.held = nil }

// Duplicate publishes each event of one type again, with its own id. The next Settle delivers the duplicates.
func (s *System) Duplicate(event events.Event) {
	s.t.Helper()
	earlier := s.ofType(event.Type())
	if len(earlier) == 0 {
		s.t.Fatalf("no %s has been emitted, so there is nothing to duplicate", event.Type())
	}
	for _, each := range earlier {
		s.enqueue(each)
	}
}

// Emitted returns the events of one type that have been committed so far.
func (s *System) Emitted[E events.Event]() (all []E) {
	s.t.Helper()
	for _, each := range s.ofType((*new(E)).Type()) {
		event, err := events.DataOf[E](each.Received)
		s.must(err)
		all = append(all, event)
	}
	return all
}

func (s *System) ofType(eventType string) []published {
	s.t.Helper()
	s.collect()
	return slices.DeleteFunc(slices.Clone(s.published), func(p published) bool { return p.Type != eventType })
}
