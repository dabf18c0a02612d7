// Package workflow is the coordinator of the Temporal style. Temporal keeps the saga's state; this
// service starts and signals workflows, and runs their worker.
package workflow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"orderflow/shared/activity"
	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/service"
	"orderflow/shared/telemetry"
)

const (
	name         = "orchestrator"
	cancelSignal = "cancel"
	callTimeout  = 5 * time.Second
)

// Service declares the coordinator. The commands that it "emits" travel as activities.
func Service(temporal client.Client, queues service.Topology) service.Service {
	c := coordinator{temporal, queues}
	forwards := []events.Event{events.ChargePayment{}, events.CreateShipment{}}
	backwards := []events.Event{events.CancelShipment{}, events.ReversePayment{}}
	return service.Service{
		Name:    name,
		Purpose: "runs the workflow",
		Calls:   []string{"temporal"},
		Handlers: []service.Handler{
			service.OnEnvelope("start-workflow", c.start, slices.Concat(forwards, backwards)...),
			service.OnEnvelope("signal-workflow", c.signal, backwards...),
		},
		Jobs: []service.Job{{Name: "run the Temporal worker", Every: time.Millisecond, Run: c.work}},
	}
}

type coordinator struct {
	temporal client.Client
	queues   service.Topology
}

func (c coordinator) work(ctx context.Context, _ service.Store) error {
	return activity.Work(ctx, c.temporal, c.queues.Queue(name), func(registry worker.Registry) {
		registry.RegisterWorkflow(c.OrderSaga)
	})
}

// start begins the order's workflow. Its id is the order's, so a repeat starts nothing while Temporal
// remembers the first. After that, the repeat's commands have the same ids and change nothing.
func (c coordinator) start(
	ctx context.Context, _ service.Querier, e events.Envelope[events.OrderCreated],
) (service.Step, error) {
	return call(ctx, "had Temporal start the order's workflow, unless it had one", func(ctx context.Context) error {
		options := c.options(e.Data, enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE)
		_, err := c.temporal.ExecuteWorkflow(ctx, options, "OrderSaga", causedBy(ctx, e.ID, e.Data))
		return err
	})
}

// signal passes a cancel request on. If that overtook order.created, or repeats after the workflow
// has ended, it starts a run that only compensates.
func (c coordinator) signal(
	ctx context.Context, _ service.Querier, e events.Envelope[events.CancelRequested],
) (service.Step, error) {
	return call(ctx, "signalled the order's workflow", func(ctx context.Context) error {
		_, err := c.temporal.SignalWithStartWorkflow(ctx, e.Subject, cancelSignal, causedBy(ctx, e.ID, e.Data.Cancellation),
			c.options(e.Data, enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE), "OrderSaga", nil)
		return err
	})
}

func (c coordinator) options(e events.Event, reuse enums.WorkflowIdReusePolicy) client.StartWorkflowOptions {
	return client.StartWorkflowOptions{
		ID:                    e.Subject(),
		TaskQueue:             c.queues.Queue(name),
		WorkflowIDReusePolicy: reuse,
		WorkflowTaskTimeout:   callTimeout,
	}
}

func causedBy[D any](ctx context.Context, eventID string, data D) Input[D] {
	cause := Cause{EventID: eventID}
	cause.TraceParent, cause.TraceState = telemetry.TraceOf(ctx)
	return Input[D]{cause, data}
}

func call(ctx context.Context, did string, request func(context.Context) error) (service.Step, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := request(ctx)
	if _, refused := errors.AsType[*serviceerror.InvalidArgument](err); err == nil || refused {
		return func(_ context.Context, tx *service.Tx) error { tx.Record(service.Did("%s", did)); return nil }, err
	}
	return nil, failure.AsOutage(fmt.Errorf("calling Temporal: %w", err))
}
