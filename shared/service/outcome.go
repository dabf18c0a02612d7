package service

import (
	"fmt"
	"slices"

	"orderflow/shared/events"
)

// Effect is the sort of thing that a step did.
type Effect string

// The effects.
const (
	Done      Effect = "done"
	Undone    Effect = "undone"
	Unchanged Effect = "ignored"
)

// Outcome is what a step did, or why it did nothing. It is stored with the transaction, and tools show it as it is.
type Outcome struct {
	Effect  Effect
	Words   string
	Emitted []events.Event
	// Refusal is the error for the caller of a request. For a message, it is a failure like any other.
	Refusal error
}

// Did says what a step changed.
func Did(format string, args ...any) Outcome {
	return Outcome{Effect: Done, Words: fmt.Sprintf(format, args...)}
}

// Undid is Did for a compensation: a step that takes back an earlier one, or asks for that.
func Undid(format string, args ...any) Outcome {
	return Outcome{Effect: Undone, Words: fmt.Sprintf(format, args...)}
}

// Ignored says why a step changed nothing. It may still emit, to repeat an earlier answer.
func Ignored(format string, args ...any) Outcome {
	return Outcome{Effect: Unchanged, Words: fmt.Sprintf(format, args...)}
}

// Refused fails the step: nothing is changed, emitted or stored. The caller of a request gets the error, and a
// message is retried. To say no with an event, as a business decision, return Did(...).Emit(rejected).
func Refused(cause error) Outcome { return Outcome{Effect: Unchanged, Refusal: cause} }

// Emit adds events, which are published if and only if the transaction commits.
func (o Outcome) Emit(emitted ...events.Event) Outcome {
	o.Emitted = slices.Concat(o.Emitted, emitted)
	return o
}

// String is the words, marked if nothing changed, and the types of the events.
func (o Outcome) String() string {
	text := o.Words
	switch {
	case o.Refusal != nil:
		text = "refused: " + o.Refusal.Error()
	case o.Effect == Unchanged:
		text = "ignored: " + text
	}
	for _, event := range o.Emitted {
		text += " => " + event.Type()
	}
	return text
}
