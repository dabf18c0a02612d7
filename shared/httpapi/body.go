package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"reflect"
	"strings"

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
	value, err = decodeStrictly[T](text)
	if _, mismatch := errors.AsType[*json.UnmarshalTypeError](err); mismatch {
		value, err = decodeStrictly[T](events.PlainIntegers(text))
	}
	if err != nil {
		return value, explainJSON(err)
	}
	return value, nil
}

var errTrailing = errors.New("it has trailing data after the JSON object")

func decodeStrictly[T any](text []byte) (value T, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&value); err != nil {
		return value, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return value, errTrailing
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
		return Refuse(http.StatusBadRequest, "%s must be %s, not %s",
			mismatch.Field, jsonKinds[mismatch.Type.Kind()], mismatch.Value).At(mismatch.Field)
	}
	if field, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok { // it has no error type
		return Refuse(http.StatusBadRequest, "unknown field %s", field).At(strings.Trim(field, `"`))
	}
	if errors.Is(err, io.EOF) {
		return Refuse(http.StatusBadRequest, "the body is empty")
	}
	return Refuse(http.StatusBadRequest, "the body is not valid JSON: %v", err)
}
