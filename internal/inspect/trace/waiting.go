package trace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"orderflow/internal/cli/term"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/status"
	"orderflow/internal/saga"
	"orderflow/internal/stack/manifest"
)

// inTransit is far longer than a message spends between a queue and its consumer, where nobody counts it.
const inTransit = time.Second

// waits gathers the reasons why a trace is not settled.
type waits struct {
	ctx    context.Context
	system *client.System
	state  *status.System
	said   []string
	// alive is set if any of them will move by itself, or is a dead letter that an operator can move.
	alive bool
}

func (w *waits) say(alive bool, format string, args ...any) {
	w.said, w.alive = append(w.said, fmt.Sprintf(format, args...)), w.alive || alive
}

func (t *Trace) explain(ctx context.Context, system *client.System, state *status.System) {
	w := &waits{ctx: ctx, system: system, state: state, said: []string{}}
	for _, event := range t.all {
		w.failing(event, event.Service, event.Outbox)
		if event.Outbox.State == Pending {
			w.say(true, "%s waits in the outbox of %s: %s.", event.Type, event.Service,
				cmp.Or(w.obstacle(event.Service), "the broker has not confirmed it yet"))
		}
		for _, d := range event.Deliveries {
			w.failing(event, d.Service, d.failing)
			if d.State == Queued && !slices.Contains(t.Unreadable, d.Service) {
				w.queued(event, d)
			}
		}
	}
	for _, name := range t.Unreadable {
		w.say(true, "The database of %s did not answer, so its part is missing here.", name)
	}
	if t.Order != nil {
		w.forOrder(t)
	}
	t.Waiting, t.Stalled = w.said, len(w.said) > 0 && !w.alive
}

func (w *waits) failing(event *Event, service string, p Progress) {
	switch p.State {
	case Dead:
		w.say(true,
			"%s is a dead letter at %s (%s). An operator must fix the cause, then run `orderflow dlq replay %s`.",
			event.Type, service, p.LastError, p.DeadLetter)
	case Retrying:
		w.say(true, "%s waits for a retry at %s (%s).", event.Type, service, p.LastError)
	case Discarded:
		remedy := "No outbox has it any more."
		if event.InOutbox {
			remedy = "`orderflow republish` sends it again."
		}
		w.say(false, "%s was a dead letter at %s, and an operator discarded it. %s", event.Type, service, remedy)
	}
}

// obstacle says what keeps a service from sending and receiving, if anything does.
func (w *waits) obstacle(service string) string {
	if w.state == nil {
		return "the parts were not asked why"
	}
	svc := w.state.Services[service]
	brokerUp, hasBroker := w.state.Servers[manifest.Broker]
	switch {
	case !svc.Up:
		return service + " is down"
	case hasBroker && !brokerUp:
		return "the broker is down"
	case svc.Trouble != "":
		return svc.Trouble
	case !svc.Ready:
		return "a replica of " + service + " is down or not connected"
	}
	return ""
}

// queued explains an event that was published and is not committed. A broker cannot be asked for one
// message, so this is known only as far as the queue's length and the consumer tell.
func (w *waits) queued(event *Event, d *Delivery) {
	obstacle := w.obstacle(d.Service)
	var svc status.Service
	if w.state != nil {
		svc = *w.state.Services[d.Service]
	}
	switch {
	case svc.InFlight > 0 && w.handling(event, svc.URLs):
		w.say(true,
			"%s is being handled by %s now: its handler %s is in an outside call, or waits for its transaction.",
			event.Type, d.Service, d.Handler)
	case obstacle != "" && svc.Queued > 0:
		w.say(true, "%s waits in the queue of %s: %s.", event.Type, d.Service, obstacle)
	case obstacle != "":
		w.say(true, "%s was published for %s, which has not committed it: %s.", event.Type, d.Service, obstacle)
	case svc.Queued > 0:
		w.say(true, "%s was published for %s, whose queue holds %s. The broker cannot say whether it is among them.",
			event.Type, d.Service, term.Count(svc.Queued, "message"))
	case time.Since(event.republished) < inTransit || (d.failing.State == Pending && svc.Pending+svc.InFlight > 0):
		w.say(true, "%s has just been published for %s.", event.Type, d.Service)
	case !event.InOutbox && d.failing.State == "":
		w.say(false, "%s came from outside, and has not reached %s. Only its sender can send it again.",
			event.Type, d.Service)
	default:
		w.say(false, "%s was published, but %s has not got it and its queue is empty: it was purged or lost, "+
			"or sent before %[2]s subscribed. `orderflow republish` sends it again.", event.Type, d.Service)
	}
}

func (w *waits) handling(event *Event, replicas []string) bool {
	ctx, cancel := context.WithTimeout(w.ctx, time.Second)
	defer cancel()
	return slices.ContainsFunc(replicas, func(url string) bool {
		readiness, _ := w.system.Probe(ctx, url, event.ID) // one that does not answer is an obstacle
		return len(readiness.Handling) > 0
	})
}

// forOrder explains an order that is unfinished although no message of it is under way.
func (w *waits) forOrder(t *Trace) {
	if w.alive {
		return
	}
	facts, err := w.system.FactsOf(w.ctx, t.Order.ID)
	switch {
	case err != nil:
		w.say(true, "Whether the order is finished is not known: %v.", err)
	case facts.Finished() && t.Order.Status.Final():
	case facts.Awaits != "":
		t.AwaitsOutside = true
		w.say(true, "%s", facts.Awaits)
	case len(w.said) > 0:
	case !t.Order.Status.Final() && w.system.WorkflowRunning(w.ctx, t.Order.ID):
		w.say(true, "The order's workflow is still open in Temporal, or Temporal did not answer.")
	case !t.Order.Status.Final():
		w.say(false, "No message of this order is under way, and none is known to be lost. "+
			"`orderflow republish` sends its events again; otherwise its deadline will end it.")
	case w.state == nil || w.state.Services[saga.Mailer].InFlight > 0:
		w.say(true, "An e-mail has not been sent yet; %s may be sending it now.", saga.Mailer)
	default:
		w.say(false, "An e-mail is missing or unsent, and no message for it is under way. "+
			"`orderflow republish` sends its event again.")
	}
}
