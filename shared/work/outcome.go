package work

import (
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

// Emit adds events, which are published if and only if the transaction commits.
func (o Outcome) Emit(emitted ...events.Event) Outcome {
	o.Emitted = slices.Concat(o.Emitted, emitted)
	return o
}

// Changed says whether the step changed anything.
func (o Outcome) Changed() bool { return o.Effect != Unchanged }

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
