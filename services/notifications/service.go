// Package notifications tells the customer what happened to an order. Nothing waits for it.
package notifications

import (
	"context"
	"embed"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/service"
)

//go:embed migrations
var migrations embed.FS

// Service declares notifications. With a nil mailer, e-mails are only stored.
func Service(mailer Mailer) service.Service {
	return service.Service{
		Name:       "notifications",
		Migrations: migrations,
		Handlers: []service.Handler{
			service.OnCalling("mail-receipt", notify(mailer, receipt)),
			service.OnCalling("mail-dispatch", notify(mailer, dispatchNote)),
			service.OnCalling("mail-cancellation", notify(mailer, cancellationNote)),
		},
		Routes: func(server *httpapi.Server, store service.Store) {
			server.GET("/notifications", httpapi.ByOrder(func(ctx context.Context, id events.OrderID) ([]Email, error) {
				return Emails(ctx, store, id)
			}), server.Admin)
		},
	}
}
