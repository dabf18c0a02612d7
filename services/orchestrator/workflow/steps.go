package workflow

import (
	"cmp"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"orderflow/shared/events"
)

// Cause is the event that a command follows from.
type Cause struct{ EventID, TraceParent, TraceState string }

// Input is an event's data, as the workflow gets it.
type Input[D any] struct {
	Cause Cause
	Data  D
}

// Cancellation is ready once the cancel signal or the deadline has come.
func Cancellation(ctx workflow.Context, created *Input[events.OrderCreated]) workflow.Future {
	cancel, settle := workflow.NewFuture(ctx)
	workflow.Go(ctx, func(ctx workflow.Context) {
		var request Input[events.Cancellation]
		first := workflow.NewSelector(ctx)
		first.AddReceive(workflow.GetSignalChannel(ctx, cancelSignal), func(signals workflow.ReceiveChannel, _ bool) {
			signals.Receive(ctx, &request)
		})
		if created != nil && !created.Data.Deadline.IsZero() {
			// Both times are from the orders database's clock, so it does not matter how far Temporal's is from that.
			from := cmp.Or(created.Data.CreatedAt, workflow.Now(ctx)) // an event of format 2 has no CreatedAt
			deadline := workflow.NewTimer(ctx, created.Data.Deadline.Sub(from))
			first.AddFuture(deadline, func(workflow.Future) {
				request.Cause, request.Data = created.Cause, events.Cancel(created.Data.OrderID, events.ReasonDeadline)
			})
		}
		first.Select(ctx)
		settle.SetValue(request)
	})
	return cancel
}

// Send runs a command as an activity of the service that owns the data, and returns its reply.
// The reply is empty if there was none, or if interrupt came first.
func (c Coordinator) Send(
	ctx workflow.Context, to string, cause Cause, command events.Event, interrupt workflow.Future,
) (reply events.Received) {
	// The id is the same on every replay and retry, which is what lets the service's inbox recognise it.
	envelope := events.Wrap(events.DerivedID(cause.EventID+command.Type()), name, command)
	envelope.Time, envelope.CausationID = workflow.Now(ctx), cause.EventID
	envelope.TraceParent, envelope.TraceState = cause.TraceParent, cause.TraceState

	// Temporal never gives up. Attempts and dead letters are the service's, as in every style.
	running := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: c.Queues.Queue(to), StartToCloseTimeout: callTimeout,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: time.Second, MaximumInterval: 3 * time.Second},
	}), command.Type(), envelope)

	first := workflow.NewSelector(ctx).AddFuture(running, func(workflow.Future) {
		_ = running.Get(ctx, &reply) // fails only if an operator cancels the workflow
	})
	if interrupt != nil {
		first.AddFuture(interrupt, func(workflow.Future) {})
	}
	first.Select(ctx)
	return reply
}

// Is says whether a reply is an E.
func Is[E events.Event](reply events.Received) bool { return reply.Type == (*new(E)).Type() }

// CauseOf makes a reply the cause of the next command.
func CauseOf(reply events.Received) Cause {
	return Cause{reply.ID, reply.TraceParent, reply.TraceState}
}
