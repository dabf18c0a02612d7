// Package events holds the contracts between services: each event's data, and
// the CloudEvents envelope that it travels in. It uses the standard library only.
package events

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"
)

const (
	// ContentType marks a message body as a structured CloudEvent.
	ContentType = "application/cloudevents+json"
	// MaxSize is the largest message body that is decoded, in bytes.
	MaxSize = 256 << 10

	specVersion = "1.0"
	maxIDLength = 200
)

// Event is the data of one message.
type Event interface {
	// Type is the name on the wire, and the routing key.
	Type() string
	// Subject identifies what the event is about, such as an order.
	Subject() string
	// Validate refuses values that no correct sender produces.
	Validate() error
}

// Envelope is a CloudEvents 1.0 document. D is the type of its data.
type Envelope[D any] struct {
	SpecVersion string    `json:"specversion"`
	ID          string    `json:"id"`
	Type        string    `json:"type"`
	Source      string    `json:"source"`
	Subject     string    `json:"subject"`
	Time        time.Time `json:"time,omitzero"`
	CausationID string    `json:"causationid,omitempty"`
	TraceParent string    `json:"traceparent,omitempty"`
	Data        D         `json:"data"`
}

// Received is an envelope whose data is still to be decoded.
type Received = Envelope[json.RawMessage]

// Wrap puts an event in its envelope.
func Wrap(id, source string, event Event) Envelope[Event] {
	return Envelope[Event]{
		SpecVersion: specVersion, ID: id, Type: event.Type(), Source: source,
		Subject: event.Subject(), Time: time.Now().UTC(), Data: event,
	}
}

// Open reads a message body. The result's id, type and subject are safe to store, even with an error.
func Open(body []byte) (Received, error) {
	var envelope Received
	if len(body) > MaxSize {
		return Received{}, fmt.Errorf("the message has %d bytes; the limit is %d", len(body), MaxSize)
	}
	if !utf8.Valid(body) {
		return Received{}, errors.New("the message is not UTF-8")
	}
	if err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), &envelope); err != nil {
		return Received{}, fmt.Errorf("the message is not a CloudEvent in JSON: %w", err)
	}
	if err := cmp.Or(
		CheckLine("id", envelope.ID, maxIDLength),
		CheckLine("type", envelope.Type, maxIDLength),
		CheckLine("subject", envelope.Subject, maxIDLength),
	); err != nil {
		return Received{}, err
	}
	if envelope.SpecVersion != specVersion {
		return envelope, Invalid("specversion", "must be %q", specVersion)
	}
	return envelope, nil
}

// DataOf decodes and validates the envelope's data as an E.
func DataOf[E Event](envelope Received) (E, error) {
	var event E
	if err := json.Unmarshal(envelope.Data, &event); err != nil {
		return event, fmt.Errorf("data: %w", err)
	}
	if err := event.Validate(); err != nil {
		return event, fmt.Errorf("data.%w", err)
	}
	if event.Subject() != envelope.Subject {
		return event, Invalid("subject", "is %q, but the data is about %q", envelope.Subject, event.Subject())
	}
	return event, nil
}
