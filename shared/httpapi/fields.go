package httpapi

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"orderflow/shared/events"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Tidy makes text that looks the same be the same: no outer space, one kind of line end, composed accents.
func Tidy(text string) string { return norm.NFC.String(lineEnds.Replace(strings.TrimSpace(text))) }

// Fold is Tidy for names in which letter case and width mean nothing, such as SKUs.
func Fold(text string) string { return Tidy(strings.ToLower(width.Fold.String(text))) }

// Param returns a path parameter, unescaped. Echo leaves it escaped when the path has a raw form.
func Param(c echo.Context, name string) string {
	if unescaped, err := url.PathUnescape(c.Param(name)); err == nil && c.Request().URL.RawPath != "" {
		return unescaped
	}
	return c.Param(name)
}

// SKU reads the path parameter "sku".
func SKU(c echo.Context) (string, error) {
	sku := Fold(Param(c, "sku"))
	return sku, events.CheckLine("sku", sku, events.MaxSKULength)
}

// CheckNumber accepts a required number from 0 to limit.
func CheckNumber(field string, n *int64, limit int64) error {
	if n == nil {
		return events.Invalid(field, "is required")
	}
	return events.CheckRange(field, *n, 0, limit)
}

// OrderID reads an order's id, in any of the usual spellings of a UUID.
func OrderID(field, text string) (events.OrderID, error) {
	id, err := uuid.Parse(strings.TrimSpace(text))
	if err != nil {
		return "", Refuse(http.StatusBadRequest, "%s must be an order id (a UUID), not %q", field, text).At(field)
	}
	return events.OrderID(id.String()), nil
}

// ByOrder answers with the rows that find returns for the query parameter order_id.
func ByOrder[T any](find func(context.Context, events.OrderID) ([]T, error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		id, err := OrderID("order_id", c.QueryParam("order_id"))
		if err != nil {
			return err
		}
		rows, err := find(c.Request().Context(), id)
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, rows)
	}
}
