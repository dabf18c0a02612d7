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
			complete.BegunBy(func(e events.PaymentConfirmed) CompleteOrder { return CompleteOrder(e) }),
			closeOrder.BegunBy(func(e StockRefused) CloseOrder { return CloseOrder(e) }),
			closeOrder.BegunBy(func(e StockReleased) CloseOrder { return CloseOrder(e) })),
		inventory.Service(
			inventory.Reserve.BegunBy(
				func(e events.OrderCreated) ReserveStock { return ReserveStock{OrderCreated: e} }),
			inventory.Release.BegunBy(func(e FraudRejected) ReleaseStock { return ReleaseStock(e) }),
			inventory.Release.BegunBy(func(e events.PaymentVoided) ReleaseStock { return ReleaseStock(e) }),
			inventory.Release.BegunBy(func(e events.PaymentDeclined) ReleaseStock {
				return ReleaseStock{Cancellation: events.Cancel(e.OrderID, events.ReasonPaymentDeclined)}
			}),
		),
		fraud.Service(
			fraud.Check.BegunBy(func(e StockReserved) CheckFraud { return CheckFraud(e) })),
		payments.Service(
			authorize.BegunBy(func(e FraudCleared) AuthorizePayment { return AuthorizePayment(e) }),
			capture.BegunBy(func(e ParcelPacked) CapturePayment { return CapturePayment(e) }),
			void.BegunBy(func(e PackingStopped) VoidPayment { return VoidPayment(e) })),
		warehouse.Service(c.Warehouse, true,
			pack.BegunBy(func(e PaymentAuthorized) PackParcel { return PackParcel(e) }),
			stop.BegunBy(func(e events.CancelRequested) StopPacking { return StopPacking(e) })),
		notifications.Service(c.Mailer),
	})
}
