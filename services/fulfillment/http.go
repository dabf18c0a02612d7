package fulfillment

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/postgres"
	"orderflow/shared/service"
)

const maxStock = 1_000_000_000_000

// Stock is what is on one shelf.
type Stock struct {
	SKU       string `json:"sku"`
	Available int64  `json:"available"`
}

// Shipment is an order that left.
type Shipment struct {
	ID string `json:"id"`
	events.Order
	ShippedAt time.Time `json:"shipped_at"`
}

type api struct{ store service.Store }

func routes(server *httpapi.Server, store service.Store) {
	StockRoutes(server, store)
	server.GET("/shipments", httpapi.ByID("order_id", api{store}.shipments), server.Admin)
}

// StockRoutes adds the API of the table stock.
func StockRoutes(server *httpapi.Server, store service.Store) {
	server.GET("/stock/:sku", api{store}.getStock)
	server.PUT("/stock/:sku", api{store}.putStock, server.Admin)
}

func (a api) getStock(c echo.Context) error {
	sku, err := httpapi.Name(c, "sku", events.MaxSKULength)
	if err != nil {
		return err
	}
	stock := Stock{SKU: sku}
	err = a.store.QueryRowContext(c.Request().Context(), `SELECT available FROM stock WHERE sku = $1`, sku).
		Scan(&stock.Available)
	if errors.Is(err, sql.ErrNoRows) {
		return httpapi.Refuse(http.StatusNotFound, "%q has never been stocked", sku).At("sku")
	} else if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, stock)
}

func (a api) putStock(c echo.Context) error {
	sku, badSKU := httpapi.Name(c, "sku", events.MaxSKULength)
	body, badBody := httpapi.Body[struct {
		Available *int64 `json:"available"`
	}](c)
	if err := cmp.Or(badSKU, badBody, httpapi.CheckNumber("available", body.Available, maxStock)); err != nil {
		return err
	}
	if err := a.store.Transact(c.Request().Context(), func(ctx context.Context, tx *service.Tx) error {
		_, err := tx.ExecContext(ctx, `
			INSERT INTO stock (sku, available, supplied) VALUES ($1, $2, $2)
			ON CONFLICT (sku) DO UPDATE SET available = $2, supplied = stock.supplied + $2 - stock.available`,
			sku, *body.Available)
		return err
	}); err != nil {
		return err
	}
	return c.JSON(http.StatusOK, Stock{sku, *body.Available})
}

func (a api) shipments(ctx context.Context, id events.OrderID) ([]Shipment, error) {
	fields := func(s *Shipment) []any { return []any{&s.ID, postgres.AsJSON(&s.Order), &s.ShippedAt} }
	return postgres.All(ctx, a.store, fields,
		`SELECT shipment_id, contents, decided_at FROM decisions WHERE order_id = $1 AND shipment_id IS NOT NULL`, id)
}
