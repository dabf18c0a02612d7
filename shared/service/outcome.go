package service

import (
	"fmt"

	"orderflow/shared/work"
)

// Outcome is what a rule returns: what it did, in words that `orderflow trace` shows. Its method Emit adds events,
// which are published if and only if the transaction commits.
type Outcome = work.Outcome

// Did says what a step changed.
func Did(format string, args ...any) Outcome {
	return Outcome{Effect: work.Done, Words: fmt.Sprintf(format, args...)}
}

// Undid is Did for a compensation: a step that takes back an earlier one, or asks for that.
func Undid(format string, args ...any) Outcome {
	return Outcome{Effect: work.Undone, Words: fmt.Sprintf(format, args...)}
}

// Ignored says why a step changed nothing. It may still emit, to repeat an earlier answer.
func Ignored(format string, args ...any) Outcome {
	return Outcome{Effect: work.Unchanged, Words: fmt.Sprintf(format, args...)}
}

// Refused fails the step: nothing is changed, emitted or stored. The caller of a request gets the error, and a
// message is retried. To say no with an event, as a business decision, return Did(...).Emit(rejected).
func Refused(cause error) Outcome { return Outcome{Effect: work.Unchanged, Refusal: cause} }
