package console

import (
	"context"
	"database/sql"
	"net/http"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"orderflow/internal/inspect/audit"
	"orderflow/internal/inspect/client"
)

// Above this many outbox rows an audit costs enough that it runs only on request.
const automaticUpTo = 20_000

// auditor keeps the latest verdict, so that no page waits for an audit.
type auditor struct {
	stack   *client.Stack
	running context.Context

	mu     sync.Mutex
	latest verdict
	// asked stays set until an audit begins, so that a request is not lost behind a busy one.
	asked bool
}

type verdict struct {
	audit.Report
	At      time.Time
	Failure error
	Busy    bool
	// OnRequest says that the stack has grown too large to be audited unasked.
	OnRequest bool
}

// verdict returns the latest, and starts another audit if asked to, or if that is cheap and due.
func (a *auditor) verdict(asked bool) verdict {
	a.mu.Lock()
	defer a.mu.Unlock()
	shown := a.latest
	a.asked = a.asked || asked
	if !a.latest.Busy && (a.asked || time.Since(a.latest.At) > 3*time.Second) {
		go a.run(a.asked)
		a.latest.Busy, a.asked = true, false
	}
	return shown
}

func (a *auditor) run(asked bool) {
	rows, err := client.InEachOutbox(a.stack.Systems, func(db *sql.DB) (rows int64, err error) {
		err = db.QueryRowContext(a.running, `SELECT coalesce(max(seq), 0) FROM outbox`).Scan(&rows)
		return rows, err
	})
	var report audit.Report
	skipped := err == nil && !asked && rows > automaticUpTo
	if err == nil && !skipped {
		report, err = audit.Run(a.running, a.stack.Systems, nil)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.latest.Busy = false
	if !skipped {
		a.latest = verdict{Report: report, At: time.Now(), Failure: err}
	}
	a.latest.OnRequest = rows > automaticUpTo
}

func (c *Console) showAudit(e echo.Context) error {
	return c.Render(e, http.StatusOK, "audit", Page[verdict]{Data: c.auditor.verdict(false)})
}

func (c *Console) runAudit(e echo.Context) error {
	c.auditor.verdict(true)
	return Done(e, "Auditing. The verdict will appear in its box.", "/")
}
