package runner

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json/v2"
	"errors"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/labstack/echo/v4"
	"github.com/lib/pq"

	"orderflow/shared/httpapi"
	"orderflow/shared/reconnect"
)

// Readiness is the answer of /readyz.
type Readiness struct {
	Ready     bool `json:"ready"`
	Database  bool `json:"database"`
	Connected bool `json:"connected"`
	// InFlight counts messages that have left the queue and are not settled yet.
	InFlight int64 `json:"in_flight"`
	// Trouble says what an operator must fix, where the process knows.
	Trouble string `json:"trouble,omitempty"`
	// Handling lists those of the events that were asked about which a handler is working on.
	Handling []string `json:"in_hand,omitempty"`
	// FailedJobs lists the jobs whose last run failed.
	FailedJobs []FailedJob `json:"failed_jobs,omitempty"`
	// PID tells a supervisor that its own process answered, and not another that has taken the port.
	PID int `json:"pid"`
}

// FailedJob has its Error only for a caller with the admin token, since an error may quote anything.
type FailedJob struct {
	Name  string `json:"name"`
	Error string `json:"error,omitempty"`
}

// Answer sends the Readiness as the answer of /readyz.
func (r Readiness) Answer(c echo.Context) error {
	r.PID = os.Getpid()
	if !r.Ready {
		return c.JSON(http.StatusServiceUnavailable, r)
	}
	return c.JSON(http.StatusOK, r)
}

// Probe asks a process's /readyz. If that is not ready, it returns its answer and an error.
func Probe(ctx context.Context, process httpapi.Client, eventIDs ...string) (Readiness, error) {
	request := httpapi.Request{Method: http.MethodGet, Path: "/readyz?" + url.Values{"event": eventIDs}.Encode()}
	state, err := httpapi.Call[Readiness](ctx, process, request)
	if refusal, ok := errors.AsType[*httpapi.Problem](err); ok && json.Unmarshal(refusal.Body, &state) == nil {
		refusal.Detail = cmp.Or(state.Trouble, refusal.Detail)
	}
	return state, err
}

// readyz answers 200 when the process can do its job. One that takes requests needs only its
// database for that: a load balancer must keep sending them while the broker is down.
func (p *process) readyz(c echo.Context, admin bool) error {
	state := Readiness{InFlight: p.inFlight.Load(), Handling: p.handling.among(c.QueryParams()["event"])}
	if p.migrated.Load() {
		state.Database, state.Trouble = Writable(p.outbox.DB, "outbox", "inbox", "journal")
		consumes := p.Role != RoleForwarder && len(p.service.Handlers) > 0
		state.Connected = p.Transport.Connected() && (p.subscribed.Load() || !consumes)
		if transport, ok := p.Transport.(ManagedTransport); ok {
			if trouble := transport.Trouble(); trouble != nil {
				state.Trouble = cmp.Or(state.Trouble, trouble.Error())
			}
		}
	}
	for _, job := range p.jobs {
		if failure := job.failure.Load(); failure != nil && admin {
			state.FailedJobs = append(state.FailedJobs, FailedJob{job.Name, *failure})
		} else if failure != nil {
			state.FailedJobs = append(state.FailedJobs, FailedJob{Name: job.Name})
		}
	}
	takesRequests := p.Role != RoleForwarder && len(p.service.Triggers) > 0
	state.Ready = state.Database && (state.Connected || takesRequests)
	return state.Answer(c)
}

func (p *process) countInFlight(next message.HandlerFunc) message.HandlerFunc {
	return func(msg *message.Message) ([]*message.Message, error) {
		p.inFlight.Add(1)
		defer p.inFlight.Add(-1)
		return next(msg)
	}
}

// Writable says whether a database answers within a probe's timeout, and would let us write to the
// tables. If it answers and would not, trouble says why.
func Writable(db *sql.DB, tables ...string) (_ bool, trouble string) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	trouble, err := reconnect.Ask(ctx, func(context.Context) (found string, err error) {
		err = db.QueryRow(`
			SELECT coalesce(max(CASE
				WHEN current_setting('transaction_read_only')::boolean THEN 'the database is read-only'
				WHEN to_regclass(name) IS NULL THEN 'the table ' || name || ' is missing'
				WHEN NOT has_table_privilege(name, 'INSERT') THEN 'the database user may not write to ' || name
			END), '') FROM unnest($1::text[]) AS name`, pq.StringArray(tables)).Scan(&found)
		return found, err
	})()
	return err == nil && trouble == "", trouble
}

// handling counts, by event id, the messages that handlers are working on.
type handling struct {
	mu    sync.Mutex
	count map[string]int
}

func (h *handling) hold(eventID string) (release func()) {
	h.add(eventID, 1)
	return func() { h.add(eventID, -1) }
}

func (h *handling) add(eventID string, n int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.count == nil {
		h.count = map[string]int{}
	}
	if h.count[eventID] += n; h.count[eventID] == 0 {
		delete(h.count, eventID)
	}
}

func (h *handling) among(eventIDs []string) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(eventIDs, func(id string) bool { return h.count[id] == 0 })
}
