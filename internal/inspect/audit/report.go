package audit

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"orderflow/internal/cli/term"
	"orderflow/internal/saga"
	"orderflow/services/orders"
	"orderflow/shared/events"
)

const maxPrinted = 100

// Report is the audit's verdict.
type Report struct {
	Orders    int `json:"orders"`
	Shipped   int `json:"shipped"`
	Cancelled int `json:"cancelled"`
	// Unfinished counts the orders that lack a final status or an e-mail.
	Unfinished int `json:"unfinished"`
	// UnderWay counts the messages that any service has yet to send or handle, and UnderWayAt does so by service.
	UnderWay    int64             `json:"under_way"`
	UnderWayAt  map[string]int64  `json:"under_way_at"`
	DeadLetters int64             `json:"dead_letters"`
	Violations  []Violation       `json:"violations"`
	Counts      map[saga.Kind]int `json:"violation_counts"`
	// Dormant names the unfinished orders of styles that are not running.
	Dormant []string `json:"dormant,omitempty"`
}

// Violation is one broken guarantee.
type Violation struct {
	// Guarantee is its row in the table of guarantees.
	Guarantee int            `json:"guarantee"`
	Kind      saga.Kind      `json:"kind"`
	OrderID   events.OrderID `json:"order_id,omitempty"`
	Detail    string         `json:"detail"`
	// NetCents is what the gateway has kept for the order.
	NetCents int64 `json:"net_cents"`
}

// NewReport returns an empty Report.
func NewReport() Report {
	return Report{Violations: []Violation{}, Counts: map[saga.Kind]int{}, UnderWayAt: map[string]int64{}}
}

// About returns the Finder that records violations about an order.
func (r *Report) About(f saga.Facts) saga.Finder {
	id, kept := f.ID, f.KeptCents()
	return func(kind saga.Kind, format string, args ...any) {
		guarantee := 2
		switch kind {
		case saga.Stuck, saga.WrongEmail, saga.Unexpected:
			guarantee = 1
		case saga.Repeated:
			guarantee = 3
		}
		r.Counts[kind]++
		r.Violations = append(r.Violations, Violation{guarantee, kind, id, fmt.Sprintf(format, args...), kept})
	}
}

// Err is nil if no guarantee is broken and all work is finished.
func (r Report) Err() error {
	switch {
	case len(r.Violations) > 0:
		return errors.New("the audit found " + term.Count(len(r.Violations), "violation"))
	case r.Unfinished > 0:
		unfinished := term.Count(r.Unfinished, "order")
		return errors.New(unfinished + " did not finish; `orderflow trace ID` says where one waits")
	case r.UnderWay > 0:
		return errors.New(term.Count(r.UnderWay, "message") + " did not finish; `orderflow status` says where")
	case len(r.Dormant) > 0:
		return errors.New("orders of a style that is not running did not finish")
	}
	return nil
}

// Summary is the verdict in a line.
func (r Report) Summary() string {
	summary := fmt.Sprintf("%s: %d shipped, %d cancelled, %d unfinished. %s, %s.",
		term.Count(r.Orders, "order"), r.Shipped, r.Cancelled, r.Unfinished,
		term.Count(len(r.Violations), "violation"), term.Count(r.DeadLetters, "dead letter"))
	for _, name := range slices.Sorted(maps.Keys(r.UnderWayAt)) {
		summary += fmt.Sprintf(" %s under way at %s.", term.Count(r.UnderWayAt[name], "message"), name)
	}
	return summary
}

// Write prints the verdict for a person. The orders to refund by hand are all listed.
func (r Report) Write(out io.Writer) {
	paint := term.Good
	if len(r.Violations) > 0 {
		paint = term.Bad
	} else if r.Err() != nil || r.DeadLetters > 0 {
		paint = term.Warn
	}
	fmt.Fprintln(out, paint(r.Summary()))
	others := 0
	for _, v := range r.Violations {
		if v.Kind != saga.NoSuchOrder {
			others++
		}
		if v.Kind == saga.NoSuchOrder || others <= maxPrinted {
			fmt.Fprintf(out, "  %s: %s %s\n", v.Kind, v.OrderID, term.Clean(v.Detail))
		}
	}
	if others > maxPrinted {
		fmt.Fprintf(out, "  and %d more, which --json lists\n", others-maxPrinted)
	}
	for _, note := range r.Dormant {
		fmt.Fprintln(out, term.Warn(note))
	}
}

func (r *Report) count(f saga.Facts) {
	r.Orders++
	switch {
	case !f.Finished():
		r.Unfinished++
	case f.Order.Status == orders.Shipped:
		r.Shipped++
	default:
		r.Cancelled++
	}
}
