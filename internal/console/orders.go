package console

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"orderflow/internal/client"
	"orderflow/internal/gateway"
	"orderflow/internal/stories"
	"orderflow/internal/term"
	"orderflow/internal/trace"
	"orderflow/services/notifications"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/httpapi"
)

type listPage struct {
	orders.Page
	Status   orders.Status
	Statuses []orders.Status
	Products []orders.Product
	Tokens   []string
}

func (c *console) listOrders(e echo.Context) error {
	if id := strings.TrimSpace(e.QueryParam("id")); id != "" {
		return e.Redirect(http.StatusSeeOther, "/orders/"+url.PathEscape(id))
	}
	return c.list(e, "orders", "25")
}

func (c *console) showRecent(e echo.Context) error { return c.list(e, "recent", "5") }

func (c *console) list(e echo.Context, template, limit string) error {
	system, badStyle := c.system(e)
	query, badQuery := orders.ParseQuery(e.QueryParam("status"), limit, e.QueryParam("cursor"))
	if err := cmp.Or(badStyle, badQuery); err != nil {
		return err
	}
	ctx, db := e.Request().Context(), system.DB("orders")
	found, listErr := orders.List(ctx, db, query)
	products, productsErr := orders.Products(ctx, db)
	if err := cmp.Or(listErr, productsErr); err != nil {
		return err
	}
	p := listPage{
		Page:     found,
		Status:   query.Status,
		Statuses: orders.Statuses,
		Products: products,
		Tokens:   append(slices.Clone(gateway.Approved), gateway.TokenDeclined),
	}
	return render(c, e, http.StatusOK, template, page[listPage]{
		Title: "Orders", Section: "orders", Style: system.Style, Data: p,
	})
}

func (c *console) placeStory(e echo.Context) error {
	i := slices.IndexFunc(stories.All, func(s stories.Story) bool { return s.Name == e.FormValue("story") })
	if i < 0 {
		return httpapi.Refuse(http.StatusNotFound, "there is no story %q", e.FormValue("story"))
	}
	return c.place(e, stories.All[i])
}

func (c *console) placeOrder(e echo.Context) error {
	quantity, err := strconv.ParseInt(strings.TrimSpace(e.FormValue("quantity")), 10, 64)
	if err != nil {
		return events.Invalid("quantity", "must be a whole number")
	}
	return c.place(e, stories.Story{Request: orders.Request{
		CustomerEmail:   e.FormValue("email"),
		ShippingAddress: e.FormValue("address"),
		PaymentToken:    e.FormValue("token"),
		Items:           []events.Item{{SKU: e.FormValue("sku"), Quantity: quantity}},
	}})
}

func (c *console) place(e echo.Context, story stories.Story) error {
	system, err := c.system(e)
	if err != nil {
		return err
	}
	systems := []*client.System{system}
	if e.FormValue("everywhere") != "" {
		systems = c.stack.Systems
	}
	placed := url.Values{}
	for _, system := range systems {
		id, err := story.Place(e.Request().Context(), system)
		if err != nil {
			return err
		}
		placed.Add("id", string(id))
	}
	if len(systems) > 1 {
		return e.Redirect(http.StatusSeeOther, "/side-by-side?"+placed.Encode())
	}
	return done(e, "Placed. Follow it on the map, or open it under Latest orders.", "/orders/"+placed.Get("id"))
}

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
