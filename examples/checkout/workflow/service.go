// Package workflow is the long saga as a Temporal workflow, with a signal for the warehouse's answer and a
// timer for its silence.
package workflow

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/workflow"

	"orderflow/examples/checkout/contract"
	base "orderflow/services/orchestrator/workflow"
	"orderflow/shared/events"
	"orderflow/shared/service"
)

// Name is the workflow's, in Temporal.
const Name = "Checkout"

const packedSignal = "packed"

// Checkout is the workflow's settings.
type Checkout struct {
	base.Coordinator
	Timeout time.Duration
	// ChecksFraud says whether a run has the fraud check.
	ChecksFraud func(workflow.Context) bool
}

// Versioned gives the fraud check to every run but those that an earlier version took past this point.
// Without it, their histories would no longer replay.
func Versioned(ctx workflow.Context) bool {
	return workflow.GetVersion(ctx, "fraud-check", workflow.DefaultVersion, 1) == 1
}

// Service declares the coordinator. The first version has no fraud check.
func Service(temporal client.Client, queues service.Topology, timeout time.Duration, checksFraud bool) service.Service {
	c := Checkout{base.Coordinator{Temporal: temporal, Queues: queues, Workflow: Name}, timeout, Versioned}
	forwards := []events.Event{
		contract.ReserveStock{}, contract.AuthorizePayment{}, contract.PackParcel{}, contract.CapturePayment{},
		contract.CompleteOrder{},
	}
	if checksFraud {
		forwards = append(forwards, contract.CheckFraud{})
	} else {
		c.ChecksFraud = func(workflow.Context) bool { return false }
	}
	s := c.Declare(c.Saga, forwards, []events.Event{
		contract.StopPacking{}, contract.VoidPayment{}, contract.ReleaseStock{}, contract.CloseOrder{},
	})
	s.Handlers = append(s.Handlers, service.Call(c.signalPacked).On("signal-packed", base.Record))
	return s
}

func (c Checkout) signalPacked(
	ctx context.Context, _ service.Querier, e contract.ParcelPacked,
) (service.Outcome, error) {
	return base.Call(ctx, "signalled the order's workflow, unless it had ended", func(ctx context.Context) error {
		err := c.Temporal.SignalWorkflow(ctx, e.Subject(), "", packedSignal, base.CausedBy(ctx, e).Cause)
		if _, ended := errors.AsType[*serviceerror.NotFound](err); ended {
			return nil
		}
		return err
	})
}
