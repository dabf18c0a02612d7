// Package pages adds to the console what only the shop has: the order form and list, and an order's money and e-mails.
package pages

import (
	"context"
	"embed"
	"io/fs"

	"github.com/labstack/echo/v4"

	"orderflow/internal/console"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/trace"
	"orderflow/internal/shop"
	"orderflow/internal/shop/saga"
	"orderflow/services/notifications"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

var (
	//go:embed templates
	embedded     embed.FS
	templates, _ = fs.Sub(embedded, "templates") // it is embedded
)

// Extension is the shop's.
var Extension = console.Extension{Path: "/orders", Templates: templates, Routes: routes, Detail: detail}

type pages struct{ *console.Console }

func routes(generic *console.Console, server *httpapi.Server) {
	c := pages{generic}
	server.GET("/recent", c.showRecent)
	server.GET("/orders", c.listOrders)
	server.POST("/orders", c.placeOrder)
	server.POST("/orders/:id/cancel", c.onOrder(cancelOrder))
	server.POST("/orders/:id/nudge", c.onOrder(nudge))
	server.POST("/refunds/repair", c.repairRefunds)
}

type orderDetail struct {
	// Order is nil if the id is unknown at orders, or if that did not answer.
	Order  *orders.Order
	Money  string
	Emails []notifications.Email
	// EmailsUnknown says that their database did not answer.
	EmailsUnknown bool
	// Nudge is the button for whatever the order awaits from outside, if it does.
	Nudge *saga.Nudge
}

func detail(ctx context.Context, system *client.System, t *trace.Trace) any {
	emails, err := notifications.Emails(ctx, system.DB(saga.Mailer), events.OrderID(t.Subject))
	d := orderDetail{Order: shop.OrderIn(t), Money: shop.Money(t), Emails: emails, EmailsUnknown: err != nil}
	if t.AwaitsOutside {
		d.Nudge = shop.Own(system).Saga.Nudge
	}
	return d
}

// onOrder makes a button of something to do to an order, which returns what to tell the user.
func (c pages) onOrder(do func(context.Context, shop.Shop, events.OrderID) (string, error)) echo.HandlerFunc {
	return func(e echo.Context) error {
		system, order, err := shop.Locate(e.Request().Context(), c.Stack.Systems, e.Param("id"))
		if err != nil {
			return err
		}
		message, err := do(e.Request().Context(), system, order.ID)
		if err != nil {
			return err
		}
		return console.Done(e, message, c.PageOf(string(order.ID)))
	}
}

func cancelOrder(ctx context.Context, system shop.Shop, id events.OrderID) (string, error) {
	_, err := system.Cancel(ctx, id)
	return "Asked to cancel. The steps will show whether that was in time.", err
}

func nudge(ctx context.Context, system shop.Shop, id events.OrderID) (string, error) {
	return "Sent.", system.Nudge(ctx, id)
}

func (c pages) repairRefunds(e echo.Context) error {
	for _, system := range c.Stack.Systems {
		if err := shop.Own(system).RepairRefunds(e.Request().Context()); err != nil {
			return err
		}
	}
	return console.Done(e, "The gateway will refund and capture again. Now replay.", "/dead-letters")
}
