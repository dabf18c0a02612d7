package workflow

import (
	"encoding/json"
	"time"

	"github.com/google/uuid"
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

// OrderSaga charges, then ships. On a cancel signal or at the deadline it compensates in reverse.
func (c coordinator) OrderSaga(ctx workflow.Context, created *Input[events.OrderCreated]) error {
	cancel := cancellation(ctx, created)

	var reply events.Received
	if created != nil {
		reply = c.send(ctx, "billing", created.Cause, events.ChargePayment{OrderCreated: created.Data}, cancel)
		if is[events.PaymentConfirmed](reply) {
			reply = c.send(ctx, "fulfillment", causeOf(reply), events.CreateShipment{Order: created.Data.Order}, cancel)
		}
	}
	if reply.ID == "" { // interrupted, or the step found itself barred
		var request Input[events.Cancellation]
		if err := cancel.Get(ctx, &request); err != nil {
			return err
		}
		reply = c.send(ctx, "fulfillment", request.Cause, events.CancelShipment{Cancellation: request.Data}, nil)
	}
	if is[events.FulfillmentRejected](reply) {
		var rejected events.Cancellation
		if err := json.Unmarshal(reply.Data, &rejected); err != nil {
			return err
		}
		c.send(ctx, "billing", causeOf(reply), events.ReversePayment{Cancellation: rejected}, nil)
	}
	return nil
}

// cancellation is ready once the cancel signal or the deadline has come.
func cancellation(ctx workflow.Context, created *Input[events.OrderCreated]) workflow.Future {
	cancel, settle := workflow.NewFuture(ctx)
	workflow.Go(ctx, func(ctx workflow.Context) {
		var request Input[events.Cancellation]
		first := workflow.NewSelector(ctx)
		first.AddReceive(workflow.GetSignalChannel(ctx, cancelSignal), func(signals workflow.ReceiveChannel, _ bool) {
			signals.Receive(ctx, &request)
		})
		if created != nil && !created.Data.Deadline.IsZero() {
			deadline := workflow.NewTimer(ctx, created.Data.Deadline.Sub(workflow.Now(ctx)))
			first.AddFuture(deadline, func(workflow.Future) {
				request.Cause, request.Data = created.Cause, events.Cancel(created.Data.OrderID, events.ReasonDeadline)
			})
		}
		first.Select(ctx)
		settle.SetValue(request)
	})
	return cancel
}

// send runs a command as an activity of the service that owns the data, and returns its reply.
// The reply is empty if there was none, or if interrupt came first.
func (c coordinator) send(
	ctx workflow.Context, to string, cause Cause, command events.Event, interrupt workflow.Future,
) (reply events.Received) {
	// The id is the same on every replay and retry, which is what lets the service's inbox recognise it.
	envelope := events.Wrap(uuid.NewSHA1(uuid.Nil, []byte(cause.EventID+command.Type())).String(), name, command)
	envelope.Time, envelope.CausationID = workflow.Now(ctx), cause.EventID
	envelope.TraceParent, envelope.TraceState = cause.TraceParent, cause.TraceState

	// Temporal never gives up. Attempts and dead letters are the service's, as in every style.
	running := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: c.queues.Queue(to), StartToCloseTimeout: callTimeout,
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

func is[E events.Event](reply events.Received) bool { return reply.Type == (*new(E)).Type() }

func causeOf(reply events.Received) Cause {
	return Cause{reply.ID, reply.TraceParent, reply.TraceState}
}
