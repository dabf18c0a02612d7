package kit

import (
	"errors"
	"fmt"
)

// Violation is a broken invariant. A check may return any error, or several with errors.Join. It returns a Violation
// to give the error a Kind, by which the audit counts it.
type Violation struct {
	Kind   Kind   `json:"kind"`
	Detail string `json:"detail"`
	// Guarantee is its number in the system's own list of guarantees, if there is one.
	Guarantee int `json:"guarantee"`
}

func (v Violation) Error() string { return v.Detail }

// Kind is a way in which a guarantee can be broken.
type Kind string

// The kinds that the tools give.
const (
	Broken     Kind = "broken"     // a check returned an error that has no Kind
	BadCheck   Kind = "bad_check"  // a check panicked, so nothing is known
	Stuck      Kind = "stuck"      // a subject is unfinished, and nothing is left that would finish it
	Unexpected Kind = "unexpected" // a subject did not end as its scenario says, or a rule failed for good
)

// Unfulfilled returns a Violation of the first guarantee of any saga: that each subject ends, and as it should.
func Unfulfilled(kind Kind, format string, args ...any) Violation {
	return Violation{Kind: kind, Detail: fmt.Sprintf(format, args...), Guarantee: 1}
}

// Violations runs a check, and returns what it has found.
func Violations(check func() error) (found []Violation) {
	defer func() {
		if reason := recover(); reason != nil {
			found = []Violation{{Kind: BadCheck, Detail: fmt.Sprint("a check of the system panicked: ", reason)}}
		}
	}()
	return flatten(check())
}

func flatten(err error) (all []Violation) {
	if joined, several := err.(interface{ Unwrap() []error }); several {
		for _, each := range joined.Unwrap() {
			all = append(all, flatten(each)...)
		}
		return all
	}
	if err == nil {
		return nil
	}
	violation, hasKind := errors.AsType[Violation](err)
	if violation.Detail = err.Error(); !hasKind {
		violation.Kind = Broken
	}
	return []Violation{violation}
}

// BadChecks returns the first violation of the kind BadCheck as an error, or nil.
func BadChecks(found []Violation) error {
	for _, violation := range found {
		if violation.Kind == BadCheck {
			return violation
		}
	}
	return nil
}

// Verdict is what a System says about one subject.
type Verdict struct {
	Exists bool
	// Outcome is empty if it has not finished.
	Outcome    string
	Violations []Violation
}

// Judge asks Always, Exists and Finished about a subject.
func (s *System) Judge(w World, id string) (v Verdict) {
	v.Violations = Violations(func() error {
		if v.Exists = s.Exists == nil || s.Exists(w, id); v.Exists {
			v.Outcome = s.Finished(w, id)
		}
		return s.Always(w, id)
	})
	return v
}

// Description asks Describe about a subject. If that panics, the Status says so.
func (s *System) Description(w World, id string) (d Description) {
	if s.Describe != nil {
		for _, failed := range Violations(func() error { d = s.Describe(w, id); return nil }) {
			d.Status = failed.Detail
		}
	}
	return d
}

// Judge holds a subject that has come to rest to the scenario's Ends and Expect.
func (s *Scenario) Judge(w World, id, outcome string) []Violation {
	if !s.MayEnd(outcome) {
		return []Violation{Unfulfilled(Unexpected, "it ended %s, which is not among the Ends %q of the scenario %s",
			outcome, s.Ends, s.Name)}
	}
	if s.Expect == nil || outcome == Refused {
		return nil
	}
	return Violations(func() error { return s.Expect(w, id) })
}
