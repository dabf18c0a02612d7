package events

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	json "github.com/go-json-experiment/json/v1" // encoding/json's behaviour, in a third of the time
)

// document is all that CloudEvents' JSON format allows, which is more than we send.
type document struct {
	Head
	Data        json.RawMessage `json:"data"`
	Time        string          `json:"time"`
	CausationID extension       `json:"causationid"`
	TraceParent extension       `json:"traceparent"`
	TraceState  extension       `json:"tracestate"`
	DataBase64  []byte          `json:"data_base64"`
}

// extension is an attribute that may also be a number or a boolean.
type extension string

func (e *extension) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, (*string)(e)) != nil {
		*e = extension(text)
	}
	return nil
}

// Open reads a message body. The result's attributes are safe to store, even with an error.
func Open(body []byte) (Received, error) {
	if len(body) > MaxSize {
		return Received{}, fmt.Errorf("the message has %d bytes; the limit is %d", len(body), MaxSize)
	}
	if !utf8.Valid(body) {
		return Received{}, errors.New("the message is not UTF-8")
	}
	var d document
	if err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), &d); err != nil {
		return Received{}, fmt.Errorf("the message is not one CloudEvent in JSON: %w", err)
	}
	e := Received{Head: d.Head, Data: []byte(d.Data)}
	e.CausationID, e.TraceParent, e.TraceState = string(d.CausationID), string(d.TraceParent), string(d.TraceState)
	e.Time, _ = time.Parse(time.RFC3339, strings.ToUpper(d.Time)) // nothing rests on it, and Go has no leap second
	if err := cmp.Or(
		CheckLine("id", e.ID, maxIDLength),
		CheckLine("type", e.Type, maxIDLength),
		checkOptional("source", e.Source, maxSourceLength),
		checkOptional("subject", e.Subject, maxIDLength),
		checkOptional("causationid", e.CausationID, maxSourceLength),
	); err != nil {
		return Received{}, err
	}
	if e.SpecVersion != specVersion {
		return e, Invalid("specversion", "must be %q", specVersion)
	}
	// Our data is always JSON, but a sender may pass it as bytes, or as a string with another content type.
	var text string
	if d.DataBase64 != nil {
		e.Data = d.DataBase64
	} else if bytes.HasPrefix(e.Data, []byte(`"`)) && json.Unmarshal(e.Data, &text) == nil && json.Valid([]byte(text)) {
		e.Data = []byte(text)
	}
	if len(e.Data) == 0 {
		e.Data = []byte("null")
	}
	return e, nil
}

func checkOptional(field, text string, limit int) error {
	if text == "" {
		return nil
	}
	return CheckLine(field, text, limit)
}

// DataOf decodes and validates the envelope's data as an E.
func DataOf[E Event](envelope Received) (event E, err error) {
	err = json.Unmarshal(envelope.Data, &event)
	if _, mismatch := errors.AsType[*json.UnmarshalTypeError](err); mismatch {
		err = json.Unmarshal(PlainIntegers(envelope.Data), &event)
	}
	if err != nil {
		return event, fmt.Errorf("data: %w", err)
	}
	if err := Check(event); err != nil {
		return event, fmt.Errorf("data.%w", err)
	}
	if envelope.Subject != "" && event.Subject() != envelope.Subject {
		return event, Invalid("subject", "is %q, but the data is about %q", envelope.Subject, event.Subject())
	}
	return event, nil
}

var stringOrNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*`)
var smallDecimal = regexp.MustCompile(`^-?(?:0|[1-9][0-9]{0,18})(?:\.[0-9]{1,30})?(?:[eE][+-]?[0-9]{1,2})?$`)

// PlainIntegers writes 2.0 and 2e0 as 2. JSON has one type of number, but Go reads only the last as an integer.
func PlainIntegers(text []byte) []byte {
	return stringOrNumber.ReplaceAllFunc(text, func(token []byte) []byte {
		if !smallDecimal.Match(token) {
			return token
		}
		if n, ok := new(big.Rat).SetString(string(token)); ok && n.IsInt() && n.Num().IsInt64() {
			return []byte(n.Num().String())
		}
		return token
	})
}
