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

func (t *Trace) explain(ctx context.Context, system *client.System, state *status.System, unjudged error) {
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
	switch {
	case w.alive:
	case unjudged != nil:
		w.say(true, "Whether the %s has finished is not known: %v.", t.Noun, unjudged)
	case t.unfinished:
		w.forSubject(t)
	}
	t.Waiting, t.Stalled = w.said, len(w.said) > 0 && !w.alive
}

func (w *waits) failing(event *Event, service string, p Progress) {
	switch p.State {
	case Dead:
		w.say(true,
			"%s is a dead letter at %s (%s). An operator must fix the cause, then run %s.",
			event.Type, service, p.LastError, term.Command("dlq replay "+p.DeadLetter))
	case Retrying:
		w.say(true, "%s waits for a retry at %s (%s).", event.Type, service, p.LastError)
	case Discarded:
		remedy := "No outbox has it any more."
		if event.InOutbox {
			remedy = republish(event.CreatedAt) + " sends it again."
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
			"or sent before %[2]s subscribed. %s sends it again.", event.Type, d.Service, republish(event.CreatedAt))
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

// republish is the command that sends again all that has been published since a time.
func republish(since time.Time) string {
	return term.Command("republish --since " + since.UTC().Format(time.RFC3339))
}

// forSubject explains one that is unfinished although no message of it is under way.
func (w *waits) forSubject(t *Trace) {
	switch finishing := w.afterCommit(t); {
	case t.description.Awaits != "":
		t.AwaitsOutside = true
		w.say(true, "%s", t.description.Awaits)
	case len(w.said) > 0:
	case finishing != "":
		w.say(true, "%s has committed its step, and may be doing what follows it now, such as sending an e-mail.",
			finishing)
	case w.system.WorkflowRunning(w.ctx, t.Subject):
		w.say(true, "The %s's workflow is still open in Temporal, or Temporal did not answer.", t.Noun)
	case len(t.all) == 0:
		w.say(false, "The %s is unfinished, and no service has an event of it.", t.Noun)
	default:
		w.say(false, "The %s is unfinished, but no message of it is under way, and none is known to be lost. "+
			"%s sends its events again.", t.Noun, republish(t.all[0].CreatedAt))
	}
}

// afterCommit names a busy service whose handler for one of the subject's events has an AfterCommit, or returns "".
func (w *waits) afterCommit(t *Trace) string {
	for _, step := range t.Steps {
		svc, _ := w.system.Layout.Service(step.Service)
		handler, _ := svc.HandlerFor(step.Heard)
		if handler.AfterCommit != nil && (w.state == nil || w.state.Services[svc.Name].InFlight > 0) {
			return svc.Name
		}
	}
	return ""
}
