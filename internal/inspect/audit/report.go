package audit

import (
	"errors"
	"fmt"
	"io"

	"orderflow/internal/cli/term"
	"orderflow/services/orders"
	"orderflow/shared/events"
)

const maxListed = 100

// Report is the audit's verdict.
type Report struct {
	Orders    int `json:"orders"`
	Shipped   int `json:"shipped"`
	Cancelled int `json:"cancelled"`
	// Unfinished counts the orders whose status or e-mails are still in flight, or in a dead letter.
	Unfinished  int   `json:"unfinished"`
	DeadLetters int64 `json:"dead_letters"`
	// Violations lists the first 100, and Counts counts all.
	Violations []Violation  `json:"violations"`
	Counts     map[Kind]int `json:"violation_counts"`
}

// Violation is one broken guarantee.
type Violation struct {
	Guarantee int            `json:"guarantee"`
	Kind      Kind           `json:"kind"`
	OrderID   events.OrderID `json:"order_id,omitempty"`
	Detail    string         `json:"detail"`
}

// NewReport returns an empty Report.
func NewReport() Report { return Report{Violations: []Violation{}, Counts: map[Kind]int{}} }

// Add records a violation.
func (r *Report) Add(kind Kind, id events.OrderID, format string, args ...any) {
	r.Counts[kind]++
	if len(r.Violations) < maxListed {
		r.Violations = append(r.Violations, Violation{
			Guarantee: guaranteeOf[kind], Kind: kind, OrderID: id, Detail: fmt.Sprintf(format, args...),
		})
	}
}

// Broken counts all violations.
func (r Report) Broken() (n int) {
	for _, count := range r.Counts {
		n += count
	}
	return n
}

// Err is nil if no guarantee is broken and every order is finished.
func (r Report) Err() error {
	switch {
	case r.Broken() > 0:
		return errors.New("the audit found " + term.Count(r.Broken(), "violation"))
	case r.Unfinished > 0:
		unfinished := term.Count(r.Unfinished, "order")
		return errors.New(unfinished + " did not finish; `orderflow trace ID` says where one waits")
	}
	return nil
}

// Summary is the verdict in a line.
func (r Report) Summary() string {
	return fmt.Sprintf("%s: %d shipped, %d cancelled, %d unfinished. %s, %s.",
		term.Count(r.Orders, "order"), r.Shipped, r.Cancelled, r.Unfinished,
		term.Count(r.Broken(), "violation"), term.Count(r.DeadLetters, "dead letter"))
}

// Write prints the verdict for a person.
func (r Report) Write(out io.Writer) {
	paint := term.Good
	if r.Broken() > 0 {
		paint = term.Bad
	}
	fmt.Fprintln(out, paint(r.Summary()))
	for _, v := range r.Violations {
		fmt.Fprintf(out, "  guarantee %d, %s: %s %s\n", v.Guarantee, v.Kind, v.OrderID, term.Clean(v.Detail))
	}
}

func (r *Report) count(f Facts) {
	r.Orders++
	switch {
	case !f.finished():
		r.Unfinished++
	case f.Status == orders.Shipped:
		r.Shipped++
	default:
		r.Cancelled++
	}
}
