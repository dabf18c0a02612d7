package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"reflect"
	"strings"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"orderflow/shared/events"
)

// MaxBody is the largest request body, in bytes.
const MaxBody = 64 << 10

// Body reads the request's JSON as a T. Unlike Echo's Bind it refuses forms, empty bodies, unknown
// fields and trailing data.
func Body[T any](c echo.Context) (T, error) {
	request := c.Request()
	if mediaType, _, _ := mime.ParseMediaType(request.Header.Get(echo.HeaderContentType)); mediaType != echo.MIMEApplicationJSON {
		return *new(T), Refuse(http.StatusUnsupportedMediaType, "Content-Type must be application/json").At(echo.HeaderContentType)
	}
	return Decode[T](request.Body)
}

// Decode reads one JSON object, with or without a byte order mark. Its errors are Problems.
func Decode[T any](from io.Reader) (value T, _ error) {
	raw, err := io.ReadAll(io.LimitReader(from, MaxBody+1))
	if err != nil {
		return value, Refuse(http.StatusBadRequest, "the body could not be read: %v", err)
	}
	if len(raw) > MaxBody {
		return value, Refuse(http.StatusRequestEntityTooLarge, "the body is larger than %d bytes", MaxBody)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), raw)
	if err != nil {
		return value, Refuse(http.StatusBadRequest, "the body is not UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&value); err != nil {
		return value, explainJSON(err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return value, Refuse(http.StatusBadRequest, "the body has trailing data after the JSON object")
	}
	return value, nil
}

var jsonKinds = map[reflect.Kind]string{
	reflect.String: "a string", reflect.Int64: "a whole number", reflect.Slice: "an array", reflect.Struct: "an object",
}

func explainJSON(err error) *Problem {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field == "" {
			return Refuse(http.StatusBadRequest, "the body must be a JSON object")
		}
		return Refuse(http.StatusBadRequest, "%s must be %s, not %s", mismatch.Field, jsonKinds[mismatch.Type.Kind()], mismatch.Value).At(mismatch.Field)
	}
	if field, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok { // it has no error type
		return Refuse(http.StatusBadRequest, "unknown field %s", field).At(strings.Trim(field, `"`))
	}
	if errors.Is(err, io.EOF) {
		return Refuse(http.StatusBadRequest, "the body is empty")
	}
	return Refuse(http.StatusBadRequest, "the body is not valid JSON: %v", err)
}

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
