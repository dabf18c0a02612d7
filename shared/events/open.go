package events

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"
)

// document is all that CloudEvents' JSON format allows, which is more than we send.
type document struct {
	Head
	Data        jsontext.Value `json:"data"`
	Time        string         `json:"time"`
	CausationID extension      `json:"causationid"`
	TraceParent extension      `json:"traceparent"`
	TraceState  extension      `json:"tracestate"`
	DataBase64  []byte         `json:"data_base64"`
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
	d, err := Decode[document](bytes.TrimPrefix(body, []byte("\ufeff")))
	if err != nil {
		return Received{}, fmt.Errorf("the message is not one CloudEvent in JSON: %w", err)
	}
	e := Received{Head: d.Head, Data: d.Data}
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
	} else if e.Data.Kind() == '"' && json.Unmarshal(e.Data, &text) == nil && jsontext.Value(text).IsValid() {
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

// DataOf decodes and validates the envelope's data as an E. The data must have every field of E, at any depth,
// except pointers and the fields that are tagged omitempty or omitzero. Fields that E lacks are ignored. A type
// with its own UnmarshalJSON must check its fields itself.
func DataOf[E Event](envelope Received) (E, error) {
	if envelope.Data.Kind() == jsontext.KindNull { // CloudEvents lets an event have no data
		envelope.Data = jsontext.Value("{}")
	}
	event, err := Decode[E](envelope.Data)
	if err == nil {
		err = checkRequired(reflect.TypeFor[E](), envelope.Data)
	}
	if err == nil {
		err = Check(event)
	}
	if invalid, ok := errors.AsType[*FieldError](err); ok && invalid.Field != "" {
		return event, fmt.Errorf("data.%w", err)
	} else if err != nil {
		return event, fmt.Errorf("data: %w", err)
	}
	if envelope.Subject != "" && event.Subject() != envelope.Subject {
		return event, Invalid("subject", "is %q, but the data is about %q", envelope.Subject, event.Subject())
	}
	return event, nil
}
