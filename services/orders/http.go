package orders

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/service"
)

const idempotencyKey = "Idempotency-Key"

type api struct {
	shop
	store service.Store
}

func (s shop) routes(server *httpapi.Server, store service.Store) {
	a := api{s, store}
	server.POST("/orders", a.postOrder)
	server.GET("/orders", a.listOrders, server.Admin)
	server.GET("/orders/:id", a.getOrder)
	server.POST("/orders/:id/cancel", a.cancelOrder)
	server.GET("/products", a.listProducts)
	server.PUT("/products/:sku", a.putProduct, server.Admin)
}

func (a api) postOrder(c echo.Context) error {
	request, err := httpapi.Body[Request](c)
	if err != nil {
		return err
	}
	created, err := request.Accept()
	key := strings.TrimSpace(c.Request().Header.Get(idempotencyKey))
	if key != "" {
		err = cmp.Or(err, events.CheckLine(idempotencyKey, key, events.MaxTokenLength))
	}
	if err != nil {
		return err
	}
	var placed placement
	if err := a.store.Transact(c.Request().Context(), func(ctx context.Context, tx *service.Tx) (err error) {
		placed, err = a.place(ctx, tx, request, created, key)
		return err
	}); err != nil {
		return err
	}
	if placed.refusal != nil {
		return placed.refusal
	}
	c.Response().Header().Set(echo.HeaderLocation, "/orders/"+string(placed.order.ID))
	return c.JSON(http.StatusCreated, placed.order)
}

func (a api) find(c echo.Context) (Order, error) {
	id, err := httpapi.OrderID("id", httpapi.Param(c, "id"))
	if err != nil {
		return Order{}, httpapi.Refuse(http.StatusNotFound, "%v", err).At("id")
	}
	return Find(c.Request().Context(), a.store, id)
}

func (a api) getOrder(c echo.Context) error {
	order, err := a.find(c)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, order)
}

func (a api) cancelOrder(c echo.Context) error {
	found, err := a.find(c)
	if err != nil {
		return err
	}
	var order Order
	if err := a.store.Transact(c.Request().Context(), func(ctx context.Context, tx *service.Tx) (err error) {
		if err = cancel(ctx, tx, found.ID); err == nil {
			order, err = Find(ctx, tx, found.ID)
		}
		return err
	}); err != nil {
		return err
	}
	if order.Status == Shipped {
		return httpapi.Refuse(http.StatusConflict, "order %s has shipped, and cannot be cancelled", order.ID)
	}
	return c.JSON(http.StatusAccepted, order)
}

func (a api) listOrders(c echo.Context) error {
	query, err := ParseQuery(c.QueryParam("status"), c.QueryParam("limit"), c.QueryParam("cursor"))
	if err != nil {
		return err
	}
	page, err := List(c.Request().Context(), a.store, query)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, page)
}
