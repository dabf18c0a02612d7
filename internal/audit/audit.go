// Package audit checks the guarantees across all databases and the gateway's own ledger. It may
// run under load. Its time is linear in the number of orders, and its memory is flat.
package audit

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/lib/pq"

	"orderflow/internal/client"
	"orderflow/internal/status"
	"orderflow/internal/term"
	"orderflow/services/orders"
	"orderflow/shared/events"
	"orderflow/shared/outbox"
	"orderflow/shared/reconnect"
)

const (
	maxListed = 100
	chunkSize = 200
)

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
	if r.Counts[kind]++; len(r.Violations) < maxListed {
		r.Violations = append(r.Violations, Violation{guaranteeOf[kind], kind, id, fmt.Sprintf(format, args...)})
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
		return errors.New(term.Count(r.Unfinished, "order") + " did not finish; `orderflow trace ID` says where one waits")
	}
	return nil
}

// Summary is the verdict in a line.
func (r Report) Summary() string {
	return fmt.Sprintf("%s: %d shipped, %d cancelled, %d unfinished. %s, %s.", term.Count(r.Orders, "order"), r.Shipped, r.Cancelled,
		r.Unfinished, term.Count(r.Broken(), "violation"), term.Count(r.DeadLetters, "dead letter"))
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

// Expectation is a further check of each order, by a caller who knows what it asked for.
type Expectation func(*Report, Facts)

// Run audits the systems once. expect may be nil.
func Run(ctx context.Context, systems []*client.System, expect Expectation) (Report, error) {
	report := NewReport()
	for _, system := range systems {
		if err := report.audit(ctx, system, expect); err != nil {
			return report, err
		}
	}
	return report, nil
}

// Await audits until every order is finished, or until patience runs out.
func Await(ctx context.Context, systems []*client.System, patience time.Duration, expect Expectation) (Report, error) {
	deadline := time.Now().Add(patience)
	for {
		// A whole audit would slow down the very work that it waits for.
		for time.Now().Before(deadline) && anyUnfinished(ctx, systems) && reconnect.Pause(ctx, 100*time.Millisecond) {
			continue
		}
		report, err := Run(ctx, systems, expect)
		if (err == nil && report.Unfinished == 0) || time.Now().After(deadline) || !reconnect.Pause(ctx, 200*time.Millisecond) {
			return report, err
		}
	}
}

func anyUnfinished(ctx context.Context, systems []*client.System) bool {
	for _, system := range systems {
		var some bool
		if err := system.DB("orders").QueryRowContext(ctx, `SELECT min(sweep_at) IS NOT NULL FROM orders`).Scan(&some); err != nil || some {
			return true
		}
	}
	return false
}

func (r *Report) audit(ctx context.Context, system *client.System, expect Expectation) error {
	// The tables are read at slightly different moments, so two findings get a second look: an id
	// that orders did not know yet, and an order that seems to have stopped.
	var unknown, unfinished pq.StringArray
	looking := true
	lookAgain := func(atLeast int) (err error) {
		if len(unknown) >= atLeast {
			err, unknown = r.judgeUnknown(ctx, system, unknown), nil
		}
		if len(unfinished) >= atLeast && err == nil {
			// Once a whole chunk is in flight, so are the younger orders behind it.
			before := r.Counts[Stuck]
			err, unfinished = r.judgeUnfinished(ctx, system, unfinished), nil
			looking = r.Counts[Stuck] > before || status.ReadSystem(ctx, system).Idle()
		}
		return err
	}
	err := scan(ctx, system, nil, func(f Facts) error {
		if f.Status == "" {
			unknown = append(unknown, string(f.ID))
			return lookAgain(chunkSize)
		}
		r.count(f)
		r.judge(f)
		if expect != nil {
			expect(r, f)
		}
		if looking && !f.finished() {
			unfinished = append(unfinished, string(f.ID))
		}
		return lookAgain(chunkSize)
	})
	if err != nil {
		return err
	}
	dead, err := client.InEachOutbox([]*client.System{system}, func(db *sql.DB) (int64, error) {
		backlog, err := outbox.ReadBacklog(ctx, db)
		return backlog.DeadLetters, err
	})
	r.DeadLetters += dead
	return errors.Join(err, lookAgain(1), r.judgeStock(ctx, system))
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

func (r *Report) judgeUnknown(ctx context.Context, system *client.System, ids pq.StringArray) error {
	return scan(ctx, system, ids, func(f Facts) error {
		if f.Status == "" && (f.ChargedCents != f.RefundedCents || f.Shipped || len(f.Emails) > 0) {
			r.Add(NoSuchOrder, f.ID, "no such order, yet %d cents charged, shipped %t, %s", f.ChargedCents, f.Shipped, term.Count(len(f.Emails), "e-mail"))
		}
		return nil
	})
}
