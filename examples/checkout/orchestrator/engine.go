package orchestrator

import (
	"cmp"
	"slices"

	"orderflow/shared/events"
	"orderflow/shared/service"
)

// Sagas is the table that the rule works on.
type Sagas struct {
	ByOrder service.Rows[events.OrderID, Saga] `table:"sagas" subject:"order_id"`
}

// Saga names the step whose reply is awaited. With a Reason, that step is being undone.
type Saga struct {
	Step   string        `db:"step"`
	Reason events.Reason `db:"reason"`
}

const closed = "closed"

// engine walks a list of steps forwards, and after a failure or a cancel backwards. It has one command
// outstanding for each order, and ignores any reply but that one's.
type engine []step

func (steps engine) advance(sagas *Sagas, event events.Event) service.Outcome {
	id := events.OrderID(event.Subject())
	was, begun := sagas.ByOrder.Get(id)
	saga, command := steps.next(was, begun, event)
	outcome := service.Ignored("the saga stays %s", saga)
	if saga != was {
		sagas.ByOrder.Put(id, saga)
		if outcome = service.Did("the saga is now %s", saga); saga.Reason != "" {
			outcome = service.Undid("the saga is now %s", saga)
		}
	}
	if command != nil {
		outcome = outcome.Emit(command)
	}
	return outcome
}

func (steps engine) next(s Saga, begun bool, event events.Event) (Saga, events.Event) {
	at := slices.IndexFunc(steps, func(each step) bool { return each.name == s.Step })
	is := func(reply events.Event) bool { return reply != nil && reply.Type() == event.Type() }
	why := events.Cancel(events.OrderID(event.Subject()), cmp.Or(s.Reason, reasonOf(event)))
	pivot := slices.IndexFunc(steps, func(each step) bool { return each.pivot })

	switch cancels := is(events.CancelRequested{}); {
	case is(events.OrderCreated{}) && !begun:
		return steps.forwards(0, event)
	case cancels && at <= pivot && s.Step != closed:
		// The step under way is undone too, as it may have happened. A repeated request repeats the command.
		return steps.backwards(max(at, 0), why)
	case cancels && s.Step == closed:
		return steps.backwards(-1, why)
	case at < 0:
	case is(steps[at].done) && (s.Reason == "" || at == pivot):
		return steps.forwards(at+1, event)
	case s.Reason == "" && is(steps[at].failed), s.Reason != "" && is(steps[at].undone):
		return steps.backwards(at-1, why)
	}
	return s, nil
}

func (steps engine) forwards(to int, reply events.Event) (Saga, events.Event) {
	return Saga{Step: steps[to].name}, steps[to].do(reply)
}

// backwards undoes the latest step, from this one down, that has anything to undo.
func (steps engine) backwards(from int, why events.Cancellation) (Saga, events.Event) {
	for _, each := range slices.Backward(steps[:from+1]) {
		if each.undo != nil {
			return Saga{each.name, why.Reason}, each.undo(why)
		}
	}
	return Saga{closed, why.Reason}, giveUp(why)
}

func reasonOf(event events.Event) events.Reason {
	if cancellation, ok := event.(interface{ Why() events.Reason }); ok {
		return cancellation.Why()
	}
	return events.ReasonPaymentDeclined // the one failure that names none
}

func (s Saga) String() string {
	switch {
	case s.Step == closed:
		return "closed (" + string(s.Reason) + ")"
	case s.Reason != "":
		return "undoing " + s.Step + " (" + string(s.Reason) + ")"
	}
	return "at " + s.Step
}
