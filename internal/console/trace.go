package console

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"orderflow/internal/cli/term"
	"orderflow/internal/experiment/stories"
	"orderflow/internal/inspect/client"
	"orderflow/internal/inspect/trace"
	"orderflow/services/notifications"
	"orderflow/shared/httpapi"
)

type orderPage struct {
	*trace.Trace
	Tree   []*step
	Steps  []*step
	Emails []notifications.Email
}

// step is a transaction, numbered as in the diagram, with those that it caused.
type step struct {
	trace.Hop
	Number   int
	Cause    *step
	Children []*step
}

func (c *console) readOrder(e echo.Context, id string) (orderPage, error) {
	ctx := e.Request().Context()
	system, order, err := client.Locate(ctx, c.stack.Systems, id)
	if err != nil {
		return orderPage{}, err
	}
	var p orderPage
	if p.Trace, err = trace.Read(ctx, system, order.ID); err != nil {
		return p, err
	}
	// An error is dropped: the trace says if that database is away.
	p.Emails, _ = notifications.Emails(ctx, system.DB("notifications"), order.ID)

	emittedBy := map[*trace.Event]*step{}
	for i, hop := range p.Hops() {
		s := &step{Hop: hop, Number: i + 1, Cause: emittedBy[hop.Event]}
		p.Steps = append(p.Steps, s)
		if s.Cause == nil {
			p.Tree = append(p.Tree, s)
		} else {
			s.Cause.Children = append(s.Cause.Children, s)
		}
		if hop.Delivery == nil {
			emittedBy[hop.Event] = s
			continue
		}
		for _, emitted := range hop.Delivery.Emitted {
			emittedBy[emitted] = s
		}
	}
	return p, nil
}

func (c *console) showOrder(e echo.Context) error {
	p, err := c.readOrder(e, httpapi.Param(e, "id"))
	if err != nil {
		return err
	}
	return render(c, e, http.StatusOK, "order", page[orderPage]{
		Title: "Order " + string(p.Order.ID), Section: "orders", Style: p.Style, Data: p,
	})
}

type sideBySide struct {
	Stories []stories.Story
	Orders  []orderPage
}

func (c *console) showSideBySide(e echo.Context) error {
	p, ids := sideBySide{Stories: stories.All}, e.QueryParams()["id"]
	for _, id := range ids[:min(len(ids), 3)] {
		order, err := c.readOrder(e, id)
		if err != nil {
			return err
		}
		p.Orders = append(p.Orders, order)
	}
	return render(c, e, http.StatusOK, "side-by-side", page[sideBySide]{
		Title: "Side by side", Section: "side-by-side", Data: p,
	})
}

func (c *console) cancelOrder(e echo.Context) error {
	system, order, err := client.Locate(e.Request().Context(), c.stack.Systems, e.Param("id"))
	if err == nil {
		_, err = system.Cancel(e.Request().Context(), order.ID)
	}
	if err != nil {
		return err
	}
	return done(e, "Asked to cancel. Fulfillment decides whether it is too late.", "/orders/"+string(order.ID))
}

func (c *console) redeliver(e echo.Context) error {
	system, order, err := client.Locate(e.Request().Context(), c.stack.Systems, e.Param("id"))
	if err != nil {
		return err
	}
	n, err := system.Redeliver(e.Request().Context(), order.ID, e.FormValue("event"))
	if err != nil {
		return err
	}
	return done(e, "Sent "+term.Count(n, "event")+" again. Watch the inbox drop the copy.", "/orders/"+string(order.ID))
}
