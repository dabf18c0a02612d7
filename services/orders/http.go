package orders

import (
	"cmp"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"orderflow/shared/events"
	"orderflow/shared/httpapi"
	"orderflow/shared/service"
)

type api struct {
	deadline time.Duration
	store    service.Store
}

func routes(deadline time.Duration) func(*httpapi.Server, service.Store) {
	return func(server *httpapi.Server, store service.Store) {
		a := api{deadline, store}
		server.POST("/orders", a.postOrder)
		server.GET("/orders", a.listOrders, server.Admin)
		server.GET("/orders/:id", a.getOrder)
		server.POST("/orders/:id/cancel", a.cancelOrder)
		server.GET("/products", a.listProducts)
		server.PUT("/products/:sku", a.putProduct, server.Admin)
	}
}

func (a api) postOrder(c echo.Context) error {
	request, err := httpapi.Body[Request](c)
	if err != nil {
		return err
	}
	created, badOrder := request.Accept()
	key, badKey := httpapi.IdempotencyKey(c)
	if err := cmp.Or(badOrder, badKey); err != nil {
		return err
	}
	order, err := Place.Do(c.Request().Context(), a.store, Placement{created, request, IdempotencyKey(key), a.deadline})
	if err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderLocation, "/orders/"+string(order.ID))
	return c.JSON(http.StatusCreated, order)
}

func orderID(c echo.Context) (events.OrderID, error) {
	id, err := httpapi.UUID[events.OrderID]("id", httpapi.Param(c, "id"))
	if err != nil {
		return id, httpapi.Refuse(http.StatusNotFound, "%v", err).At("id")
	}
	return id, nil
}

func (a api) getOrder(c echo.Context) error {
	id, err := orderID(c)
	if err != nil {
		return err
	}
	order, err := Find(c.Request().Context(), a.store, id)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, order)
}

func (a api) cancelOrder(c echo.Context) error {
	id, err := orderID(c)
	if err != nil {
		return err
	}
	order, err := Cancel.Do(c.Request().Context(), a.store, events.About{OrderID: id})
	if err != nil {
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
