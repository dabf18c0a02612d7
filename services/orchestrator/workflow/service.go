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
	"go.temporal.io/sdk/workflow"

	"orderflow/shared/activity"
	"orderflow/shared/events"
	"orderflow/shared/failure"
	"orderflow/shared/reconnect"
	"orderflow/shared/service"
	"orderflow/shared/telemetry"
)

const (
	name         = "orchestrator"
	cancelSignal = "cancel"
	callTimeout  = 5 * time.Second
)

// Service declares the short saga's coordinator.
func Service(temporal client.Client, queues service.Topology) service.Service {
	c := Coordinator{Temporal: temporal, Queues: queues, Workflow: "OrderSaga"}
	return c.Declare(c.OrderSaga,
		[]events.Event{events.ChargePayment{}, events.CreateShipment{}},
		[]events.Event{events.CancelShipment{}, events.ReversePayment{}})
}

// Coordinator runs one workflow for each order.
type Coordinator struct {
	Temporal client.Client
	Queues   service.Topology
	// Workflow is the name under which Temporal knows the saga.
	Workflow string
}

// Saga is an order's workflow. Its input is nil in a run that only compensates.
type Saga = func(workflow.Context, *Input[events.OrderCreated]) error

// Declare returns the service that starts and signals a workflow, and runs its worker. The commands that it
// "emits", forwards and backwards, travel as activities.
func (c Coordinator) Declare(saga Saga, forwards, backwards []events.Event) service.Service {
	work := func(ctx context.Context, _ service.Store) error {
		return reconnect.Until(ctx, "run the Temporal worker", func() error {
			return activity.Work(ctx, c.Temporal, c.Queues.Queue(name), func(registry worker.Registry) {
				registry.RegisterWorkflowWithOptions(saga, workflow.RegisterOptions{Name: c.Workflow})
			})
		})
	}
	return service.Service{
		Name:    name,
		Purpose: "runs the workflow",
		Calls:   []string{"temporal"},
		Handlers: []service.Handler{
			service.OnEnvelope("start-workflow", c.start, slices.Concat(forwards, backwards)...),
			service.OnEnvelope("signal-workflow", c.signal, backwards...),
		},
		Jobs: []service.Job{{Name: "run the Temporal worker", Every: time.Millisecond, Run: work}},
	}
}

// start begins the order's workflow. Its id is the order's, so a repeat starts nothing while Temporal
// remembers the first. After that, the repeat's commands have the same ids and change nothing.
func (c Coordinator) start(
	ctx context.Context, _ service.Querier, e events.Envelope[events.OrderCreated],
) (service.Step, error) {
	return Call(ctx, "had Temporal start the order's workflow, unless it had one", func(ctx context.Context) error {
		options := c.options(e.Data, enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE)
		_, err := c.Temporal.ExecuteWorkflow(ctx, options, c.Workflow, CausedBy(ctx, e.ID, e.Data))
		return err
	})
}

// signal passes a cancel request on. If that overtook order.created, or repeats after the workflow
// has ended, it starts a run that only compensates.
func (c Coordinator) signal(
	ctx context.Context, _ service.Querier, e events.Envelope[events.CancelRequested],
) (service.Step, error) {
	return Call(ctx, "signalled the order's workflow", func(ctx context.Context) error {
		_, err := c.Temporal.SignalWithStartWorkflow(ctx, e.Subject, cancelSignal,
			CausedBy(ctx, e.ID, e.Data.Cancellation), c.options(e.Data, enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE),
			c.Workflow, nil)
		return err
	})
}

func (c Coordinator) options(e events.Event, reuse enums.WorkflowIdReusePolicy) client.StartWorkflowOptions {
	return client.StartWorkflowOptions{
		ID:                    e.Subject(),
		TaskQueue:             c.Queues.Queue(name),
		WorkflowIDReusePolicy: reuse,
		WorkflowTaskTimeout:   callTimeout,
	}
}

// CausedBy wraps an event's data for a workflow.
func CausedBy[D any](ctx context.Context, eventID string, data D) Input[D] {
	cause := Cause{EventID: eventID}
	cause.TraceParent, cause.TraceState = telemetry.TraceOf(ctx)
	return Input[D]{cause, data}
}

// Call makes a request of Temporal, and returns the step that records it.
func Call(ctx context.Context, did string, request func(context.Context) error) (service.Step, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := request(ctx)
	if _, refused := errors.AsType[*serviceerror.InvalidArgument](err); err == nil || refused {
		return func(_ context.Context, tx *service.Tx) error { tx.Record(service.Did("%s", did)); return nil }, err
	}
	return nil, failure.AsOutage(fmt.Errorf("calling Temporal: %w", err))
}
