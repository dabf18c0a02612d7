package orders

import (
	"cmp"
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

const maxNameLength = 200

// Product is something that can be ordered.
type Product struct {
	SKU        string `json:"sku"`
	Name       string `json:"name"`
	PriceCents int64  `json:"price_cents"`
}

// Products reads the catalogue.
func Products(ctx context.Context, db service.Querier) ([]Product, error) {
	return postgres.All(ctx, db, func(p *Product) []any { return []any{&p.SKU, &p.Name, &p.PriceCents} },
		`SELECT sku, name, price_cents FROM products ORDER BY sku`)
}

func (a api) listProducts(c echo.Context) error {
	products, err := Products(c.Request().Context(), a.store)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, products)
}

func (a api) putProduct(c echo.Context) error {
	sku, badSKU := httpapi.Name(c, "sku", events.MaxSKULength)
	body, badBody := httpapi.Body[struct {
		Name       string `json:"name"`
		PriceCents *int64 `json:"price_cents"`
	}](c)
	name := httpapi.Tidy(body.Name)
	if err := cmp.Or(badSKU, badBody, events.CheckLine("name", name, maxNameLength),
		httpapi.CheckNumber("price_cents", body.PriceCents, events.MaxPriceCents)); err != nil {
		return err
	}
	if _, err := a.store.ExecContext(c.Request().Context(), `
		INSERT INTO products (sku, name, price_cents) VALUES ($1, $2, $3)
		ON CONFLICT (sku) DO UPDATE SET name = $2, price_cents = $3`, sku, name, *body.PriceCents); err != nil {
		return err
	}
	return c.JSON(http.StatusOK, Product{sku, name, *body.PriceCents})
}
