package pages

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"orderflow/internal/console"
	"orderflow/internal/shop"
	"orderflow/internal/shop/gateway"
	"orderflow/internal/shop/saga"
	"orderflow/services/orders"
	"orderflow/shared/httpapi"
	"orderflow/shared/postgres"
)

type listPage struct {
	orders.Page
	Status   orders.Status
	Cursor   string
	Statuses []orders.Status
	Products []orders.Product
	Tokens   []string
	Form     orderForm
	// Sought is the id that was searched for, and NotFound why that led nowhere.
	Sought, NotFound string
	Unreadable       error
}

func (c pages) listOrders(e echo.Context) error {
	sought := strings.TrimLeft(httpapi.Fold(e.QueryParam("id")), "….")
	if sought == "" {
		return c.showOrders(e, http.StatusOK, newOrderForm(), "")
	}
	found, err := c.search(e, sought)
	switch {
	case err != nil:
		return err
	case len(found) == 1:
		return e.Redirect(http.StatusSeeOther, "/orders/"+found[0])
	case len(found) > 1:
		return c.showOrders(e, http.StatusOK, newOrderForm(), "Several orders end in that. Type more of the id.")
	}
	return c.showOrders(e, http.StatusOK, newOrderForm(),
		"No order has that id, and none of the latest 100,000 ends in it.")
}

// search takes a whole id, or its end as the lists show it.
func (c pages) search(e echo.Context, sought string) (found []string, _ error) {
	if _, order, err := shop.Locate(e.Request().Context(), c.Stack.Systems, sought); err == nil {
		return []string{string(order.ID)}, nil
	} else if _, refused := errors.AsType[*httpapi.Problem](err); !refused {
		return nil, err
	}
	for _, system := range c.Stack.Systems {
		ids, err := idsEndingIn(e.Request().Context(), system.DB(saga.Front), postgres.Storable(sought))
		if err != nil {
			return nil, err
		}
		found = append(found, ids...)
	}
	return found, nil
}

// idsEndingIn returns a few orders whose ids end in suffix, of the latest 100,000.
func idsEndingIn(ctx context.Context, db postgres.Querier, suffix string) ([]string, error) {
	return postgres.All(ctx, db, postgres.Column[string], `
		SELECT id FROM (SELECT id FROM orders ORDER BY id DESC LIMIT 100000) latest
		WHERE right(id::text, length($1)) = $1 LIMIT 2`, suffix)
}

func (c pages) showRecent(e echo.Context) error {
	return c.list(e, http.StatusOK, "recent-orders", "5", listPage{})
}

func (c pages) showOrders(e echo.Context, status int, form orderForm, notFound string) error {
	return c.list(e, status, "orders", "25", listPage{Form: form, Sought: e.QueryParam("id"), NotFound: notFound})
}

func (c pages) list(e echo.Context, status int, template, limit string, p listPage) error {
	system, badStyle := c.System(e)
	query, badQuery := orders.ParseQuery(e.QueryParam("status"), limit, e.QueryParam("cursor"))
	if err := cmp.Or(badStyle, badQuery); err != nil {
		return err
	}
	ctx, db := e.Request().Context(), system.DB(saga.Front)
	p.Status, p.Statuses, p.Cursor = query.Status, orders.Statuses, e.QueryParam("cursor")
	p.Tokens = append(slices.Clone(gateway.Approved), gateway.TokenDeclined)
	if p.Page, p.Unreadable = orders.List(ctx, db, query); p.Unreadable == nil {
		p.Products, p.Unreadable = orders.Products(ctx, db)
	}
	if p.Unreadable != nil && p.Form.Problem == "" {
		return p.Unreadable
	}
	for _, line := range p.Form.Lines { // what was typed stays, whatever the catalogue says
		if line.SKU != "" &&
			!slices.ContainsFunc(p.Products, func(sold orders.Product) bool { return sold.SKU == line.SKU }) {
			p.Products = append(p.Products, orders.Product{SKU: line.SKU})
		}
	}
	return c.Render(e, status, template,
		console.Page[listPage]{Title: "Orders", Section: "subjects", Style: system.Style, Data: p})
}
