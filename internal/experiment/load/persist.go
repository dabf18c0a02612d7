package load

import (
	"context"
	"net/http"
	"time"

	"orderflow/internal/inspect/client"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/reconnect"
)

// Insist places an order as a careful client would: again, with the same key, until it has an answer.
func Insist(ctx context.Context, system *client.System, request orders.Request, key string) (events.OrderID, error) {
	var order orders.Order
	err := Persist(ctx, func() (err error) {
		order, err = system.Place(ctx, request, key)
		return err
	})
	return order.ID, err
}

// Persist repeats a call, for up to a minute, while it gets no answer or a 503.
func Persist(ctx context.Context, call func() error) error {
	giveUp := time.Now().Add(patience)
	for {
		err := call()
		unanswered := client.Unreachable(err) || httpapi.HasStatus(err, http.StatusServiceUnavailable)
		if !unanswered || time.Now().After(giveUp) || !reconnect.Pause(ctx, 200*time.Millisecond) {
			return err
		}
	}
}
