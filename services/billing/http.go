package billing

import (
	"context"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/service"
)

func routes(server *httpapi.Server, store service.Store) {
	server.GET("/payments", httpapi.ByOrder(func(ctx context.Context, id events.OrderID) ([]Payment, error) {
		payment, err := find(ctx, store, id)
		if payment.Status == "" {
			return []Payment{}, err
		}
		return []Payment{payment}, err
	}), server.Admin)
}
