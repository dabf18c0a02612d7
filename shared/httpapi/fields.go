package httpapi

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"uuid"

	"github.com/labstack/echo/v4"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"orderflow/shared/events"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Tidy makes text that looks the same be the same: no outer space, one kind of line end, composed accents.
func Tidy(text string) string { return norm.NFC.String(lineEnds.Replace(strings.TrimSpace(text))) }

// Fold is Tidy for names in which letter case and width mean nothing.
func Fold(text string) string { return Tidy(strings.ToLower(width.Fold.String(text))) }

// Param returns a path parameter, unescaped. Echo leaves it escaped when the path has a raw form.
func Param(c echo.Context, name string) string {
	if unescaped, err := url.PathUnescape(c.Param(name)); err == nil && c.Request().URL.RawPath != "" {
		return unescaped
	}
	return c.Param(name)
}

// Name reads a path parameter in which letter case and width mean nothing.
func Name(c echo.Context, param string, limit int) (string, error) {
	name := Fold(Param(c, param))
	return name, events.CheckLine(param, name, limit)
}

// IdempotencyKey reads that header, or returns "" if there is none. Its draft standard puts the key in
// quotes, and most clients leave them out: both spell the same key.
func IdempotencyKey(c echo.Context) (string, error) {
	const header, maxLength = "Idempotency-Key", 255
	key := strings.TrimSpace(c.Request().Header.Get(header))
	if unquoted, err := strconv.Unquote(key); err == nil && key[0] == '"' {
		key = unquoted
	}
	if key == "" {
		return "", nil
	}
	return key, events.CheckLine(header, key, maxLength)
}

// CheckNumber accepts a required number from 0 to limit.
func CheckNumber(field string, n *int64, limit int64) error {
	if n == nil {
		return events.Invalid(field, "is required")
	}
	return events.CheckRange(field, *n, 0, limit)
}

// UUID reads an id, in any of the usual spellings of a UUID.
func UUID[ID ~string](field, text string) (ID, error) {
	id, err := uuid.Parse(strings.TrimSpace(text))
	if err != nil {
		return "", Refuse(http.StatusBadRequest, "%s must be a whole id (a UUID), not %q", field, text).At(field)
	}
	return ID(id.String()), nil
}

// ByID answers with the rows that find returns for the UUID in a query parameter.
func ByID[ID ~string, T any](param string, find func(context.Context, ID) ([]T, error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		id, err := UUID[ID](param, c.QueryParam(param))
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
