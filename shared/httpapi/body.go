package httpapi

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"io"
	"mime"
	"net/http"

	"github.com/labstack/echo/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"orderflow/shared/events"
)

// MaxBody is the largest request body, in bytes.
const MaxBody = 64 << 10

// Body reads the request's JSON as a T. Unlike Echo's Bind it refuses forms, empty bodies, unknown
// fields and trailing data.
func Body[T any](c echo.Context) (T, error) {
	request := c.Request()
	mediaType, _, _ := mime.ParseMediaType(request.Header.Get(echo.HeaderContentType))
	if mediaType != echo.MIMEApplicationJSON {
		problem := Refuse(http.StatusUnsupportedMediaType, "Content-Type must be application/json")
		return *new(T), problem.At(echo.HeaderContentType)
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
	if len(bytes.TrimSpace(text)) == 0 {
		return value, Refuse(http.StatusBadRequest, "the body is empty")
	}
	value, err = events.Decode[T](text, json.RejectUnknownMembers(true))
	switch invalid, named := errors.AsType[*events.FieldError](err); {
	case named && invalid.Field == "":
		return value, Refuse(http.StatusBadRequest, "the body %s", invalid)
	case named:
		return value, Refuse(http.StatusBadRequest, "%s", invalid).At(invalid.Field)
	case err != nil:
		return value, Refuse(http.StatusBadRequest, "the body is not valid JSON: %v", err)
	}
	return value, nil
}
