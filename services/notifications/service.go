// Package notifications tells the customer what happened to an order. Nothing waits for it.
package notifications

import (
	"cmp"
	"context"
	"embed"
	"slices"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/service"
)

//go:embed migrations
var migrations embed.FS

// Service declares notifications. A rule composes and stores each e-mail, which is sent once that has
// committed. With a nil mailer, e-mails are only stored.
func Service(mailer Mailer) service.Service {
	sends := mailer != nil
	handlers := []service.Handler{
		service.Rule("mail-receipt", write(receipt, sends)),
		service.Rule("mail-dispatch", write(dispatchNote, sends)),
		service.Rule("mail-cancellation", write(cancellationNote, sends)),
	}
	if sends {
		post := newPostman(mailer)
		for i := range handlers {
			handlers[i].AfterCommit = post.send
		}
	}
	return service.Service{
		Name:       "notifications",
		Purpose:    "e-mails the customer",
		Migrations: migrations,
		Handlers:   handlers,
		Routes: func(server *httpapi.Server, store service.Store) {
			emails := func(ctx context.Context, id events.OrderID) ([]Email, error) { return Emails(ctx, store, id) }
			server.GET("/notifications", httpapi.ByID("order_id", emails), server.Admin)
		},
	}
}

// Emails reads an order's e-mails, oldest first.
func Emails(ctx context.Context, db service.Querier, id events.OrderID) ([]Email, error) {
	mailbox, err := service.Store{Querier: db}.Read[Mailbox](ctx, string(id))
	if err != nil {
		return nil, err
	}
	emails := []Email{}
	for _, email := range mailbox.Emails.All() {
		emails = append(emails, email)
	}
	slices.SortFunc(emails, func(a, b Email) int { // within one transaction, the receipt comes first
		return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(b.Kind, a.Kind))
	})
	return emails, nil
}
