package table

import (
	"encoding"
	"encoding/json/v2"
	"errors"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/lib/pq"

	"orderflow/shared/events"
)

// codec turns one kind of Go value into the text of a cell, and back.
type codec struct {
	encode func(reflect.Value) (string, error)
	decode func(text string, into reflect.Value) error
	// fits lists the PostgreSQL types that it suits. "text", "enum" and "array" stand for their whole families.
	fits []string
	// canBeKey says that equal values have equal text, in Go and in the database.
	canBeKey bool
}

var timeType = reflect.TypeFor[time.Time]()

var likeText = []string{"text", "enum", "uuid", "inet", "cidr", "numeric"}

var (
	stringCodec = &codec{fits: likeText, canBeKey: true,
		encode: func(v reflect.Value) (string, error) { return storable(v.String()) },
		decode: func(text string, into reflect.Value) error { into.SetString(text); return nil },
	}
	intCodec = &codec{fits: []string{"int2", "int4", "int8", "whole numeric"}, canBeKey: true,
		encode: func(v reflect.Value) (string, error) { return strconv.FormatInt(v.Int(), 10), nil },
		decode: parsing(reflect.Value.SetInt, func(text string, bits int) (int64, error) {
			return strconv.ParseInt(text, 10, bits)
		}),
	}
	uintCodec = &codec{fits: intCodec.fits, canBeKey: true,
		encode: func(v reflect.Value) (string, error) { return strconv.FormatUint(v.Uint(), 10), nil },
		decode: parsing(reflect.Value.SetUint, func(text string, bits int) (uint64, error) {
			return strconv.ParseUint(text, 10, bits)
		}),
	}
	floatCodec = &codec{fits: []string{"float4", "float8", "numeric"},
		encode: func(v reflect.Value) (string, error) {
			return strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits()), nil
		},
		decode: parsing(reflect.Value.SetFloat, strconv.ParseFloat),
	}
	boolCodec = &codec{fits: []string{"bool"},
		encode: func(v reflect.Value) (string, error) { return strconv.FormatBool(v.Bool()), nil },
		decode: func(text string, into reflect.Value) error { into.SetBool(text == "true"); return nil },
	}
	// PostgreSQL keeps microseconds, so a time in memory does too.
	timeCodec = &codec{fits: []string{"timestamptz", "timestamp", "date"},
		encode: func(v reflect.Value) (string, error) {
			return pointerTo[*time.Time](v).UTC().Truncate(time.Microsecond).Format(time.RFC3339Nano), nil
		},
		decode: func(text string, into reflect.Value) error {
			parsed, err := time.Parse(time.RFC3339Nano, text)
			*pointerTo[*time.Time](into) = parsed.UTC()
			return err
		},
	}
	// A duration's cell is in microseconds. sql.go converts that to and from an interval.
	durationCodec = &codec{fits: []string{"interval"},
		encode: func(v reflect.Value) (string, error) { return strconv.FormatInt(v.Int()/1000, 10), nil },
		decode: parsing(reflect.Value.SetInt, func(text string, _ int) (int64, error) {
			return strconv.ParseInt(text+"000", 10, 64)
		}),
	}
	bytesCodec = &codec{fits: []string{"bytea"},
		encode: func(v reflect.Value) (string, error) { return string(v.Bytes()), nil },
		decode: func(text string, into reflect.Value) error { into.SetBytes([]byte(text)); return nil },
	}
	textCodec = &codec{fits: likeText, canBeKey: true,
		encode: func(v reflect.Value) (string, error) {
			text, err := pointerTo[encoding.TextMarshaler](v).MarshalText()
			if err != nil {
				return "", err
			}
			return storable(string(text))
		},
		decode: func(text string, into reflect.Value) error {
			return pointerTo[encoding.TextUnmarshaler](into).UnmarshalText([]byte(text))
		},
	}
	arrayCodec = &codec{fits: []string{"array"},
		encode: func(v reflect.Value) (string, error) {
			literal, err := pq.Array(v.Interface()).Value()
			if literal == nil || err != nil {
				return "{}", err
			}
			return storable(literal.(string))
		},
		decode: func(text string, into reflect.Value) error {
			if text == "{}" {
				return nil
			}
			return pq.Array(into.Addr().Interface()).Scan(text)
		},
	}
	jsonCodec = &codec{fits: []string{"json", "jsonb"},
		encode: func(v reflect.Value) (string, error) {
			text, err := json.Marshal(v.Addr().Interface(), events.Format)
			return string(text), err
		},
		decode: func(text string, into reflect.Value) error {
			return json.Unmarshal([]byte(text), into.Addr().Interface(), events.Format)
		},
	}
)

// codecOf picks the codec of a type that is no pointer. A struct, slice or map with no other is stored as JSON.
func codecOf(t reflect.Type) *codec {
	zero, methods := reflect.Zero(t), reflect.PointerTo(t)
	switch {
	case t == timeType:
		return timeCodec
	case t == reflect.TypeFor[time.Duration]():
		return durationCodec
	case t.Kind() == reflect.String:
		return stringCodec
	case t.Kind() == reflect.Bool:
		return boolCodec
	case zero.CanInt():
		return intCodec
	case zero.CanUint():
		return uintCodec
	case zero.CanFloat():
		return floatCodec
	case methods.Implements(reflect.TypeFor[encoding.TextMarshaler]()) &&
		methods.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return textCodec
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 &&
		!methods.Implements(reflect.TypeFor[json.Marshaler]()):
		return bytesCodec
	}
	return jsonCodec
}

func pointerTo[P any](v reflect.Value) P { return v.Addr().Interface().(P) }

func parsing[N any](
	set func(reflect.Value, N), parse func(text string, bits int) (N, error),
) func(string, reflect.Value) error {
	return func(text string, into reflect.Value) error {
		number, err := parse(text, into.Type().Bits())
		set(into, number)
		return err
	}
}

func storable(text string) (string, error) {
	if strings.Contains(text, "\x00") || !utf8.ValidString(text) {
		return "", errors.New("PostgreSQL's text can hold neither NUL nor invalid UTF-8")
	}
	return text, nil
}
