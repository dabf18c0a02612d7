// Package events holds the contracts between services: each event's data, and
// the CloudEvents envelope that it travels in. It depends on no other package of ours.
package events

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"time"
	"uuid"
)

const (
	// ContentType marks a message body as a structured CloudEvent.
	ContentType = "application/cloudevents+json"
	// MaxSize is the largest message body, in bytes.
	MaxSize = 256 << 10

	specVersion     = "1.0"
	maxIDLength     = 200
	maxSourceLength = 400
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

// Head is a CloudEvent's attributes. Source and ID together identify the event.
type Head struct {
	SpecVersion string    `json:"specversion"`
	ID          string    `json:"id"`
	Type        string    `json:"type"`
	Source      string    `json:"source"`
	Subject     string    `json:"subject,omitempty"`
	Time        time.Time `json:"time,omitzero"`
	CausationID string    `json:"causationid,omitempty"`
	TraceParent string    `json:"traceparent,omitempty"`
	TraceState  string    `json:"tracestate,omitempty"`
}

// Envelope is a CloudEvents 1.0 document. D is the type of its data.
type Envelope[D any] struct {
	Head
	Data D `json:"data"`
}

// Received is an envelope whose data is still to be decoded.
type Received = Envelope[jsontext.Value]

// Wrap puts an event in its envelope.
func Wrap(id, source string, event Event) Envelope[Event] {
	return Envelope[Event]{Data: event,
		SpecVersion: specVersion, ID: id, Type: event.Type(), Source: source,
		Subject: event.Subject(), Time: time.Now().UTC()}
}

// Check refuses an event that its consumers would.
func Check(event Event) error {
	return cmp.Or(event.Validate(), CheckSubject(event.Subject()))
}

// CheckSubject refuses text that cannot be a subject.
func CheckSubject(subject string) error { return CheckLine("subject", subject, maxIDLength) }

// AsReceived returns an event as a consumer would get it, under a new id.
func AsReceived(event Event) (Received, error) {
	data, err := json.Marshal(event, Format)
	return Received{Head: Wrap(uuid.NewV7().String(), "test", event).Head, Data: data}, err
}

type headKey struct{}

// WithHead returns a context in which HeadOf finds head.
func WithHead(ctx context.Context, head Head) context.Context {
	return context.WithValue(ctx, headKey{}, head)
}

// HeadOf returns the id, source and time of the event that a plain handler or an outside call was given ctx for.
func HeadOf(ctx context.Context) Head {
	head, _ := ctx.Value(headKey{}).(Head)
	return head
}
