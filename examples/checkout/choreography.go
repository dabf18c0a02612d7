package checkout

import (
	. "orderflow/examples/checkout/contract" //nolint:staticcheck // the saga is written in this vocabulary
	"orderflow/examples/checkout/fraud"
	"orderflow/examples/checkout/inventory"
	"orderflow/examples/checkout/payments"
	"orderflow/examples/checkout/warehouse"
	"orderflow/services/notifications"
	"orderflow/shared/events"
	"orderflow/shared/service"
)

// Choreographed returns the services with no coordinator. Each entry below is one service's own
// subscriptions, which its team would keep in its own repository.
func Choreographed(c Config) []service.Service {
	authorize, capture, void := payments.Steps(c.Processor)
	pack, stop := warehouse.Steps(c.Warehouse)
	return c.Version.rewire(authorize, []service.Service{
		takeOrders(c.deadline(),
			service.BegunBy(complete, func(e events.PaymentConfirmed) CompleteOrder { return CompleteOrder(e) }),
			service.BegunBy(closeOrder, func(e StockRefused) CloseOrder { return CloseOrder(e) }),
			service.BegunBy(closeOrder, func(e StockReleased) CloseOrder { return CloseOrder(e) })),
		inventory.Service(
			service.BegunBy(inventory.Reserve,
				func(e events.OrderCreated) ReserveStock { return ReserveStock{OrderCreated: e} }),
			service.BegunBy(inventory.Release, func(e FraudRejected) ReleaseStock { return ReleaseStock(e) }),
			service.BegunBy(inventory.Release, func(e events.PaymentVoided) ReleaseStock { return ReleaseStock(e) }),
			service.BegunBy(inventory.Release, func(e events.PaymentDeclined) ReleaseStock {
				return ReleaseStock{Cancellation: events.Cancel(e.OrderID, events.ReasonPaymentDeclined)}
			}),
		),
		fraud.Service(
			service.BegunBy(fraud.Check, func(e StockReserved) CheckFraud { return CheckFraud(e) })),
		payments.Service(
			service.BegunBy(authorize, func(e FraudCleared) AuthorizePayment { return AuthorizePayment(e) }),
			service.BegunBy(capture, func(e ParcelPacked) CapturePayment { return CapturePayment(e) }),
			service.BegunBy(void, func(e PackingStopped) VoidPayment { return VoidPayment(e) })),
		warehouse.Service(c.Warehouse, true,
			service.BegunBy(pack, func(e PaymentAuthorized) PackParcel { return PackParcel(e) }),
			service.BegunBy(stop, func(e events.CancelRequested) StopPacking { return StopPacking(e) })),
		notifications.Service(c.Mailer),
	})
}
