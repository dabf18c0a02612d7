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
			service.Call(c.start).On("start-workflow", Record, slices.Concat(forwards, backwards)...),
			service.Call(c.signal).On("signal-workflow", Record, backwards...),
		},
		Jobs: []service.Job{{Name: "run the Temporal worker", Every: time.Millisecond, Run: work}},
	}
}

// start begins the order's workflow. Its id is the order's, so a repeat starts nothing while Temporal
// remembers the first. After that, the repeat's commands have the same ids and change nothing.
func (c Coordinator) start(ctx context.Context, _ service.Querier, e events.OrderCreated) (service.Outcome, error) {
	return Call(ctx, "had Temporal start the order's workflow, unless it had one", func(ctx context.Context) error {
		options := c.options(e, enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE)
		_, err := c.Temporal.ExecuteWorkflow(ctx, options, c.Workflow, CausedBy(ctx, e))
		return err
	})
}

// signal passes a cancel request on. If that overtook order.created, or repeats after the workflow
// has ended, it starts a run that only compensates.
func (c Coordinator) signal(ctx context.Context, _ service.Querier, e events.CancelRequested) (service.Outcome, error) {
	return Call(ctx, "signalled the order's workflow", func(ctx context.Context) error {
		_, err := c.Temporal.SignalWithStartWorkflow(ctx, e.Subject(), cancelSignal,
			CausedBy(ctx, e.Cancellation), c.options(e, enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE),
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

// CausedBy wraps data for a workflow, with the event that is being handled as its cause.
func CausedBy[D any](ctx context.Context, data D) Input[D] {
	cause := Cause{EventID: events.HeadOf(ctx).ID}
	cause.TraceParent, cause.TraceState = telemetry.TraceOf(ctx)
	return Input[D]{cause, data}
}

// Call makes a request of Temporal, and returns did as the Outcome for Record.
func Call(ctx context.Context, did string, request func(context.Context) error) (service.Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := request(ctx)
	if _, refused := errors.AsType[*serviceerror.InvalidArgument](err); err != nil && !refused {
		err = failure.AsOutage(fmt.Errorf("calling Temporal: %w", err))
	}
	return service.Did("%s", did), err
}

// Record is the handler that follows a Call. The saga's state is in Temporal, so it only notes what was done.
func Record[E events.Event](_ context.Context, tx *service.Tx, _ E, done service.Outcome) error {
	tx.Record(done)
	return nil
}
