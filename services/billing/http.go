package billing

import (
	"context"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/service"
)

// shown is a payment as the API shows it.
type shown struct {
	events.About
	Answer
	Reason events.Reason `json:"reason,omitempty"`
}

// Routes adds billing's API.
func Routes(server *httpapi.Server, store service.Store) {
	server.GET("/payments", httpapi.ByID("order_id", func(ctx context.Context, id events.OrderID) ([]shown, error) {
		books, err := store.Read[Books](ctx, string(id))
		if err != nil {
			return nil, err
		}
		if p, exists := books.Payments.Get(id); exists {
			return []shown{{events.About{OrderID: id}, Answer{p.Status, p.AmountCents}, p.Reason}}, nil
		}
		return []shown{}, nil
	}), server.Admin)
}
