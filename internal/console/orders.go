package console

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"orderflow/internal/gateway"
	"orderflow/services/orders"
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
