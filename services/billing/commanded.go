package billing

import (
	"context"

	"orderflow/shared/events"
	"orderflow/shared/service"
)

// Commanded declares billing under a coordinator: the same steps, begun by commands.
func Commanded(gateway Gateway) service.Service {
	onCharge := func(ctx context.Context, db service.Querier, c events.ChargePayment) (service.Step, error) {
		return charge(ctx, db, gateway, c.Order, c.PaymentToken)
	}
	onReverse := func(ctx context.Context, db service.Querier, c events.ReversePayment) (service.Step, error) {
		return reverse(ctx, db, gateway, c.Cancellation)
	}
	billing := Service(gateway)
	billing.Handlers = []service.Handler{
		service.OnCalling("charge", onCharge, chargeOutcomes...),
		service.OnCalling("reverse", onReverse, reverseOutcomes...),
	}
	return billing
}
