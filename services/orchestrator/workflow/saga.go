package workflow

import (
	"go.temporal.io/sdk/workflow"

	"orderflow/shared/events"
)

// OrderSaga charges, then ships. On a cancel signal or at the deadline it compensates in reverse.
func (c Coordinator) OrderSaga(ctx workflow.Context, created *Input[events.OrderCreated]) error {
	cancel := Cancellation(ctx, created)

	var reply events.Received
	if created != nil {
		reply = c.Send(ctx, "billing", created.Cause, events.ChargePayment{OrderCreated: created.Data}, cancel)
		if Is[events.PaymentConfirmed](reply) {
			reply = c.Send(ctx, "fulfillment", CauseOf(reply), events.CreateShipment{Order: created.Data.Order}, cancel)
		}
	}
	if reply.ID == "" { // interrupted, or the step found itself barred
		var request Input[events.Cancellation]
		if err := cancel.Get(ctx, &request); err != nil {
			return err
		}
		reply = c.Send(ctx, "fulfillment", request.Cause, events.CancelShipment{Cancellation: request.Data}, nil)
	}
	if Is[events.FulfillmentRejected](reply) {
		rejected, err := events.DataOf[events.FulfillmentRejected](reply)
		if err != nil {
			return err
		}
		c.Send(ctx, "billing", CauseOf(reply), events.ReversePayment(rejected), nil)
	}
	return nil
}
